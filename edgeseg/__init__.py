"""Segment camera photos on small boards inside a hard memory budget."""
