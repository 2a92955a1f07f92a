"""Describes a sample's pixels to the rating server: each on its imagery, and never with the map's class."""
