"""All that touches numba and llvmlite, private parts included. Importing its modules is slow."""
