"""The defaults in a result's signatures, apart from the code that only some calls import."""

TOLERANCE = 1.0  # pixels, which takes out a polygon's stairs and little else
PREVIEW_SIDE = 800
YELLOW = (255, 235, 0)
