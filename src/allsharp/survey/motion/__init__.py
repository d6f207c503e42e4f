"""Parts that move on their own: noticing and following them, or taking them from one frame."""
