"""A run from its inputs to its files. Its description loads no numerical library."""
