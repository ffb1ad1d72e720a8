"""Self-contained HTML pages for review."""
