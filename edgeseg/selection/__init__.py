"""One object from taps, a box or a rough mask."""
