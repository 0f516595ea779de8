"""The small network that finds boundaries for the contour method, and its weights."""
