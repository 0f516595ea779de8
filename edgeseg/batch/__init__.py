"""Many files at once: where their outputs go, what is already done, and who does the rest."""
