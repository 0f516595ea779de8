"""The data structures that the stages share. Each exists once."""
