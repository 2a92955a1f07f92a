"""What an image's file cannot say about its pixels, and its reader must."""

from dataclasses import dataclass
from typing import Literal

# What a transparent pixel means:
#   refuse         nothing: it is an error
#   key-is-nodata  the colour that a PNG marks as transparent is nodata, or background if it reads as 0.
#                  That is how GDAL saves nodata in a PNG. Transparency in an alpha channel is still an error
#   nodata         every wholly transparent pixel is nodata
#   paint          the map is the pixels' opacity, whatever their colour
Transparency = Literal["refuse", "key-is-nodata", "nodata", "paint"]

# How to read an image whose Exif or TIFF tag turns or mirrors it: as a viewer shows it, or as it is stored.
Orientation = Literal["shown", "stored"]

FLATTEN = "Flatten the image onto black, with white for what is marked, and save it without transparency."


@dataclass(frozen=True)
class Meanings:
    categorical: bool  # a colour palette's indices are the values, as in labels
    of_classes: bool  # and they are so too where the classes that occur happen to be grey
    transparency: Transparency
    transparency_advice: str  # what a refusal of a transparent pixel tells the user to do
    ignore_nodata_tag: bool  # the value that a TIFF tags as nodata is data. Its mask band still counts
