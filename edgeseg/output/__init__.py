"""The result of a call, and what can be made of it: tables, pictures and files."""
