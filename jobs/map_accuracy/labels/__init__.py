"""Reads what people found at the sampled units, from a table, a GIS file, a raster or a rating log."""
