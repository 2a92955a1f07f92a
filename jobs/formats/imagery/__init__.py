"""From users' GeoTIFF, PNG, JPEG and JPEG 2000 files, or a table of coordinates, to a dataset snapshot."""
