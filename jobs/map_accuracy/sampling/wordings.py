"""The sentences of a map sample's result files."""

from jobs.notes import Wording

KEEP_FROM_LABELLERS = Wording(
    "map-sample-keep-blind",
    "Give labellers only the folder for-labellers. Every other file here tells what the map says.",
)
FEW_UNITS = Wording(
    "map-sample-few-units",
    "Fewer than {least} units are drawn from: {strata:some}. What is estimated of these strata will have a "
    "wide interval. Raise --least before anyone labels.",
)
CLASS_WITHOUT_STRATUM = Wording(
    "map-sample-class-hardly-drawn",
    "Fewer than {least} drawn units hold any of the map's {classes:some}, so little will be known of that "
    "accuracy. Stratify by the class: for tiles, give --target.",
)
FILES_DISAGREE = Wording(
    "map-sample-files-disagree",
    "Files of the mosaic overlap, and give {pixels:count} pixels different classes. The first file counts.",
)
REGION_BEYOND_MAP = Wording(
    "map-sample-region-beyond-map",
    "The region reaches beyond the map's edge. The sample speaks only for the part that the map covers.",
)
REGION_WITHOUT_GRID = Wording(
    "map-sample-region-without-grid",
    "The region was moved to the map's CRS without the datum grid {grids:join, }, so its outline may lie "
    "more than a pixel off. To avoid that, save the region in the map's own CRS.",
)
NO_DATA = Wording(
    "map-sample-no-data",
    "The map has no data for {pixels:count} pixels, which is {share:percent} of the area. They are not "
    "sampled, and no estimate will speak for them.",
)
NO_GEOREFERENCING = Wording(
    "map-sample-no-georeferencing",
    "The map has no georeferencing, so places and areas are in pixels.",
)
