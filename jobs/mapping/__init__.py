"""The job `map`: runs a frozen model over a whole raster, and publishes its classes as one GeoTIFF."""
