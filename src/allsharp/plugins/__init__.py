"""Plug-ins for darktable and Lightroom Classic, which pass a list of files to the command."""
