"""Remakes the generated parts of the manual. `./dev docs` runs it."""
