"""Measures a board and its pictures, to write the profile that suits them."""
