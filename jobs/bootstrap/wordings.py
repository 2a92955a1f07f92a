"""What the bootstrap job adds to an estimate's warnings, from what it notices in the rows."""

from jobs.notes import Wording

ABSENT_TEXT = Wording("absent-text", "No cell of column {column} is {text!r}.")
MISSPELT_TEXT = Wording("misspelt-text", "No cell of column {column} is {text!r}. Did you mean {nearest!r}?")
ALIKE_VALUES = Wording(
    "alike-values", "In column {column}, {first!r} and {second!r} count as different values."
)
UNDECIDED_WHERE = Wording(
    "undecided-where", "The where is undecided in {rows:,} of the rows, which lack a value and are left out."
)
UNSHARED_CATEGORIES = Wording(
    "unshared-categories",
    "Only {first_rater} has the category {first!r}, and only {second_rater} has {second!r}. "
    "Categories agree only where they are spelled alike.",
)
CUT_INTERVAL = Wording(
    "cut-interval",
    "The interval is cut at {end:g}, a limit inferred from the rows. "
    "If the true figure could lie past it, give a range in the estimates file.",
)
