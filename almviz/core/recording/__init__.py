"""Recordings: runs as HDF5 files."""
