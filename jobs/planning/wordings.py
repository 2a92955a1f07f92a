"""What a plan warns of."""

from jobs.notes import Wording

ONLY_GUESSES = Wording(
    "plan-from-guesses",
    "The plan is only as good as its guesses. Try worse ones too, or label a small pilot.",
)
DOUBTFUL_CLASS = Wording(
    "plan-doubtful-class",
    "Row {row} of the table may sum up the others, and is planned for as a class. If it is none, remove it.",
)
INDEPENDENT_UNITS = Wording(
    "plan-independent-units",
    "The units are taken to be independent. If several come from one image, person or site, you need more: "
    "give --cluster-size and --correlation.",
)
SMALL_PILOT = Wording(
    "plan-small-pilot",
    "The pilot's figure rests on only {units:,} units. With under {needed}, it has likely missed the worst "
    "ones, and the plan then asks for too few.",
)
UNVARYING_PILOT = Wording(
    "plan-unvarying-pilot",
    "The figure does not vary in the pilot, so this is the least that you could need. Plan from guesses too.",
)
PILOTS_OWN_GAIN = Wording(
    "plan-pilots-own-gain",
    "The difference is the pilot's own, which may flatter it. Give the smallest that matters with --gain.",
)
UNLIKE_THE_PILOT = Wording(
    "plan-unlike-the-pilot",
    "The gain lies outside the pilot's interval. Models that differ so much may also vary more than the "
    "pilot's, and then need more labels.",
)
OLDER_METHOD = Wording(
    "plan-older-method",
    "The plan is for the pilot's method, {method}, whose intervals of shares are often too narrow. "
    "To plan for korn-graubard, run the pilot again with it.",
)
EXTRAPOLATED = Wording(
    "plan-extrapolated",
    "Studies of {simulated:,} units were simulated, and the size is extrapolated from them.",
)
FEWEST_TRUSTED = Wording(
    "plan-fewest-trusted",
    "Fewer might reach the goal, but are too few to trust their interval or to fill the strata.",
)
SMALL_STRATUM = Wording(
    "plan-small-stratum",
    "One of the pilot's strata has only {units:,} units. With under {needed}, it has likely missed some "
    "kinds of error, and the plan then asks for too few.",
)
ERRORS_BY_AREA = Wording(
    "plan-errors-by-area",
    "Each class's errors are taken to fall on the others in proportion to their areas. "
    "A rare class that is missed more often than that needs more labels, which only a pilot can show.",
)
UNEQUAL_CLUSTERS = Wording(
    "plan-unequal-clusters",
    "A few of the pilot's clusters outweigh the rest. Plans from such pilots often ask for too few, "
    "so plan again when half is labelled.",
)
