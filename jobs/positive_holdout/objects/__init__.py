"""Counts whole objects, such as buildings: what one is, how two are matched, and the figures."""
