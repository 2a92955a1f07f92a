"""What reading did to a map's stored values."""

from jobs.notes import Wording

EQUAL_CHANNELS = Wording("map-equal-channels", "three equal channels read as one")
OPAQUE_ALPHA = Wording("map-opaque-alpha", "opaque alpha dropped")
ALPHA_AS_NODATA = Wording("map-alpha-as-nodata", "transparent pixels read as nodata")
ALPHA_AS_PAINT = Wording("map-alpha-as-paint", "opacity read in place of colour")
STRETCHED = Wording("map-stretched", "{bits}-bit grey stretched to 0..{white}")
GREY_PALETTE = Wording("map-grey-palette", "grey palette read as its shades")
COLOUR_PALETTE = Wording("map-colour-palette", "colour palette read as its indices")
AXES_DROPPED = Wording("map-axes-dropped", "axes of length 1 dropped from the shape ({shape:join, })")
TURNED = Wording("map-turned", "turned upright by its orientation tag {orientation}")
NOT_TURNED = Wording("map-not-turned", "read as stored, whatever its orientation tag {orientation} says")
FULL_RESOLUTION = Wording("map-full-resolution", "level {level} read, the first of its OME-Zarr pyramid")
ABSENT_CHUNKS = Wording(
    "map-absent-chunks", "{absent:,} of {chunks:,} chunks have no file, and read as {fill}"
)

# The one conversion that turns a map's meaning round.
INVERTED = Wording("map-inverted", "min-is-white inverted")
