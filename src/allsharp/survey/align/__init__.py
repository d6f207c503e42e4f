"""Alignment: one pair, the whole chain, and the warp."""
