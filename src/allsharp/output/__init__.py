"""A result: its picture and maps, and the files that are made of them."""
