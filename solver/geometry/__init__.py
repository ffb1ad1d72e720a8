"""Closest points and the box tree."""
