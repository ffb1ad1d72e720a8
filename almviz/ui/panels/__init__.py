"""The docked panels. Each shows the session, and owns no state."""
