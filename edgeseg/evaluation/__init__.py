"""Scoring a method on a data set."""
