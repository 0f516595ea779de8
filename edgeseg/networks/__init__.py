"""The small networks: their layers, their weight files, and one forward pass for them all."""
