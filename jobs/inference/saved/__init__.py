"""Predictions made elsewhere: a folder with one raster a crop, pinned by one hash and read like any input."""
