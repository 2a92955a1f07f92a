"""The registered protocol, and the checks of what it pins."""
