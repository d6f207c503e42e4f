"""A picture and its heights, shown: as a coloured map, a mesh, a stereo pair or an animation."""
