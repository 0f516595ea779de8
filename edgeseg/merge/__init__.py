"""The merge stage: a tree over any method's regions, of which every result is a cut."""
