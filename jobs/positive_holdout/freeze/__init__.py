"""Freezing the reviews into a snapshot, and reading such a snapshot back."""
