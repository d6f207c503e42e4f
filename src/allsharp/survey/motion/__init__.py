"""Parts that move on their own: noticing them, following them, and taking the rest from one frame."""
