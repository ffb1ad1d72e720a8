"""PyVista actors for a frame. No Qt, so the window and headless pictures share them."""
