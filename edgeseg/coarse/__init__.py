"""Coarse methods: each turns the small working image into regions, and is one file here."""
