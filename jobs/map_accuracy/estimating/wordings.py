"""The sentences of the result files of a map's accuracy and area."""

from jobs.notes import Wording

# Cautions

UNLABELLED_UNITS = Wording(
    "area-unlabelled",
    "Of {units:count} units, {wholly:count} have no label, and {partly:count} have only a part of one. The "
    "estimates take these to be like the rest of their stratum. Since that may be false, each figure also "
    "has bounds, with all of them counted against it and for it.",
)
LONE_UNIT = Wording(
    "area-stratum-of-one",
    "Only one unit is labelled in: {strata:join, }. One unit shows no variance, so the figures that rest on "
    "it have no standard error, and their intervals assume the largest variance that is possible.",
)
NO_OMISSION_SEEN = Wording(
    "area-no-omission-seen",
    "A large stratum that is mapped as something else could still hide some {classes:some}, though its own "
    "sample showed none. The intervals allow for that. Estimate ± 2 standard errors does not, and is too "
    "narrow.",
)
RATING_IS_OPEN = Wording(
    "area-rating-open", "The rating was not closed, so answers may have been added or changed since."
)
RATED_BLIND = Wording(
    "area-rated-blind",
    "Two raters labelled {rated:count} pixels, and the rating server showed them nothing of the map. They "
    "agreed on {agreed:count}, and an adjudicator ruled on {ruled:count}. The log's last hash is {head}.",
)
STRATA_ARE_NOT_CLASSES = Wording(
    "area-strata-are-not-classes",
    "The strata are not simply the map's classes, so the map's own count is not known. A stratum that is not "
    "called after its one class is taken to hold any of them, which widens the accuracies' intervals.",
)
NO_DATA = Wording(
    "area-no-data",
    "The map has no data for {share:percent} of the area. No figure speaks for that part.",
)
FEW_TILES = Wording(
    "area-few-tiles",
    "Only {tiles} tiles are labelled. With fewer than {enough}, an interval can be too narrow.",
)

# Limitations

LABELS_ARE_TRUTH = Wording(
    "area-labels-taken-as-true",
    "The intervals allow for the chance of the draw, and not for mistakes in the labels.",
)
DESIGN_IS_TRUSTED = Wording(
    "area-design-taken-on-trust",
    "The figures hold only if the units were drawn at random within each stratum, and labelled without a "
    "look at the map. Nothing here can check that.",
)
EQUAL_PIXELS = Wording(
    "area-equal-pixels",
    "Every pixel is taken to have the same area, which is false of a map in degrees or in Web Mercator.",
)
WHOLE_TILES_MISSED = Wording(
    "area-whole-tiles-missed",
    "If the map is wholly wrong in a few tiles and good in the rest, a sample can miss them all. The "
    "interval allows for a part of that only.",
)

# Why a figure is undefined

NOT_SHOWN = Wording("area-class-not-shown", "The map shows this class in no labelled unit.")
NOT_FOUND = Wording("area-class-not-found", "No labelled unit truly holds this class.")
NOT_PAIRED = Wording(
    "area-labels-not-placed",
    "The labels say how much of each class a tile holds, and not where. For accuracy, give them as a raster.",
)
NO_STANDARD_ERROR = Wording("area-no-standard-error", "A stratum has only one labelled unit.")
