"""How many clips a warning study needs, and how many windows a state validation does."""
