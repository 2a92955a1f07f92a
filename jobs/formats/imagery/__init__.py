"""From users' GeoTIFF, PNG and JPEG files, or a table of coordinates, to a dataset snapshot."""
