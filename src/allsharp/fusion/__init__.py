"""Fusing: the aligned stack, the memory to work in, and the methods."""
