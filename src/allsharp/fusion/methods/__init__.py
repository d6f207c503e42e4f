"""Fusion methods: one file each, all behind `protocol.Method`."""
