"""Finding where two runs part, and whether that is more than noise."""
