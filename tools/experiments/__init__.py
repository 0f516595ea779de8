"""The experiments of the two papers, one a file. Run `python -m tools.experiments`."""
