"""Describes a warning study's and a state validation's tasks to the rating server."""
