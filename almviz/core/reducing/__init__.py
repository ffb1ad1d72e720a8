"""Shrinking a failing run to a small case that stands alone."""
