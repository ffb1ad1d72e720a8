"""Rows: finding them, their planes, their metric and their force."""
