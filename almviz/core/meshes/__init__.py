"""Mesh files: reading them with their connectivity intact, and saying what is odd about them."""
