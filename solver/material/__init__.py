"""Elastic forces and their 3x3 vertex blocks."""
