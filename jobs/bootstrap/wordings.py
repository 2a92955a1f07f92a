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
SUSPECT_CODE = Wording(
    "suspect-code",
    "Column {column} holds {code} in {rows:,} of the rows, and it counts as a number. If it stands for a "
    "missing value, give --missing-value '{column}={code}', and leave those rows out with the condition "
    "{sql_name} IS NOT NULL.",
)
CODE_AMONG_WORDS = Wording(
    "code-among-words",
    "In column {column}, {code!r} counts as a value, since the column holds words. "
    "If it stands for a missing one, give --missing-value '{column}={code}'.",
)
CODE_IN_DESIGN = Wording(
    "code-in-design",
    "In column {column}, {code} counts as a cluster, a stratum or a weight. "
    "If it stands for a missing one, fill it in, or remove those rows.",
)
CODE_IN_SEVERAL_COLUMNS = Wording(
    "code-in-several-columns",
    "{code} is read as missing in the columns {columns:some}. If it is a real value in one of them, "
    "name those that it is meant for: --missing-value COLUMN={code}.",
)
WIDENED_FLOAT32 = Wording(
    "widened-float32",
    "Column {column} holds {cell}, which is {literal} as a float32, and is compared as a different number. "
    "To count them as equal, compare round({sql_name}, 6), or keep the column as float32.",
)
UNNAMED_FIRST_COLUMN = Wording(
    "unnamed-first-column",
    "The rows have one cell more than the header, and the last is read as spare. If each row starts with "
    "its name, as R writes it, every figure is of the wrong column: give the first a name in the header.",
)
DOUBTFUL_ROW = Wording(
    "doubtful-row",
    "Row {row} may sum up the others, and counts as a record. "
    "Leave it out with --skip-row {row}, or confirm it with --keep-row {row}.",
)
HIDDEN_ROWS = Wording(
    "hidden-rows",
    "The sheet hides or filters out {rows:,} of the rows, the first being row {first}. They count, as "
    "in a spreadsheet's SUM. To leave them out, give the filter as --where, or use --skip-row.",
)
LONG_NUMBERS = Wording(
    "long-numbers",
    "Column {column} has whole numbers of over 15 digits, which are rounded, so two of them may count as "
    "equal. If they are ids, compare them as text: trim({sql_name}) with an id in single quotes.",
)
DOUBTFUL_THOUSANDS = Wording(
    "doubtful-thousands",
    "In column {column}, the point in {cell!r} is read as a thousands separator, since other cells have "
    "decimal commas. If it is a decimal point, write the whole column with one decimal mark.",
)
SECOND_STAGE = Wording(
    "second-stage",
    "Most weights are larger than the population's clusters over the sample's. If only some rows of each "
    "cluster were sampled, the population size makes the interval too narrow, so leave it out.",
)
RESCALED_WEIGHTS = Wording(
    "rescaled-weights",
    "The known totals change the sum of the weights from {before:number} to {after:number}. "
    "If they are shares, or in thousands, then so is every estimated total.",
)
UNFITTING_SCALE = Wording(
    "unfitting-replicate-scale",
    "The replicates' method or scale does not seem to fit them: standard errors may be {times:.2g} times "
    "what they should be. Check in the survey's documentation how they were made.",
)
LARGE_ADJUSTMENT = Wording(
    "large-adjustment",
    "Against the others, the known totals multiply some weights by {lowest:.2g} and some by {highest:.2g}. "
    "Check that they describe the sample's population.",
)
