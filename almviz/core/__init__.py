"""Scenes, runs, frames and measures. No Qt and no VTK."""
