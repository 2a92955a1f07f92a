"""Held-out ink validation: a prediction and its falsification controls against known ink labels."""
