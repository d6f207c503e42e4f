"""Painting over a result from its own frames, and keeping the strokes in a file."""

from allsharp.retouch.apply import apply
from allsharp.retouch.project import Project
from allsharp.retouch.strokes import Source, Stroke

__all__ = ["Project", "Source", "Stroke", "apply"]
