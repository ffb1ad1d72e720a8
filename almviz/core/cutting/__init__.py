"""Keeping a part of a run: some frames, some bodies or a region."""
