"""Measures what code really takes, to hold it against what a plan or a profile allows."""
