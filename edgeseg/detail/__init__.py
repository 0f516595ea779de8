"""What stands out: small and thin things, found at the working size and laid over any cut."""
