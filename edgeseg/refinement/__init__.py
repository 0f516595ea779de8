"""The last stage: from coarse labels to full-size ones that follow the picture's own edges."""
