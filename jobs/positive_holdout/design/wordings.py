"""What the report of a holdout with a design says."""

from jobs.notes import Wording

WHOLE_MAP = Wording("population-whole-map", "the whole map")
REGION = Wording("population-region", "the part of the map that lies in the sample's region")
POPULATION = Wording(
    "estimates-describe-the-map",
    "The rates and areas describe {extent}: its {area:number} {unit} with data, in {tiles:,} tiles. They "
    "are estimated from a stratified random sample of {drawn:,} tiles, and say nothing of other places.",
)
STRATIFIED_RULE = Wording(
    "rate-intervals-stratified",
    "Rates are ratios of Horvitz–Thompson totals. Their intervals follow the sample's strata, and allow for "
    "tiles unlike any that were drawn. Nothing is resampled.",
)
COUNTS_ARE_UNWEIGHTED = Wording(
    "counts-describe-the-sample",
    "Counts of pixels, the disputed share, and the figures of single crops and spatial groups describe the "
    "sampled tiles alone. They are not weighted.",
)
TILES_RUN_ALONE = Wording(
    "models-see-single-tiles",
    "The rates are of each model's predictions for single tiles. A map that was made in other windows can "
    "differ from those, above all at a tile's edges.",
)

UNSCORED_TILES = Wording(
    "sampled-tiles-unscored",
    "{unscored:,} of the {drawn:,} sampled tiles were not scored. The others of their strata stand in for "
    "them, which is wrong if they were left out for what they show. The bounds allow for whatever they hold.",
)
UNSCORED_PIXELS = Wording(
    "sampled-pixels-unscored",
    "Pixels with no agreed label stand for {share:percent} of the map. The rates leave them out, and the "
    "area takes them to be like the rest of their tiles. The bounds allow for any label.",
)
ASSUMES_ALIKE = Wording(
    "assumes-unscored-tiles-alike",
    "Descriptive: it assumes that the tiles which were not scored are like the others of their strata.",
)
EMPTY_STRATA = Wording(
    "strata-without-scored-tile",
    "There are only bounds, because no tile was scored in these strata: {strata:some}.",
)
LONE_STRATA = Wording(
    "strata-with-one-scored-tile",
    "Descriptive: there is no standard error, as only one tile was scored in these strata: {strata:some}.",
)
NO_MAP_CLASS = Wording(
    "class-not-on-the-map", "The map has no such class, so the sample alone gives its area."
)
