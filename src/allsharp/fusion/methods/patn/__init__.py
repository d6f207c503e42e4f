"""PATN: deciding between frames with a transformer, and blending by that decision."""
