"""What an estimate's warnings say."""

from jobs.notes import Wording

# What a warning speaks of. A difference is only as good as the weaker of its sides.
IT = Wording("the-estimate", "it")
ONE_PART = Wording("one-part", "one of its parts")

# Why a figure is undefined. Each completes NO_ESTIMATE.
NO_ROWS = Wording("no-rows", "it has no rows")
ZERO_DENOMINATOR = Wording("zero-denominator", "its denominator is zero")
ONE_CLASS = Wording("one-class", "it needs both a positive and a negative")
ONE_CATEGORY = Wording("one-category", "both raters use one and the same category")
UNDEFINED_PART = Wording("undefined-part", "one of its parts has none")
UNDEFINED_FORMULA = Wording("undefined-formula", "its formula is undefined for these rows")

NO_ESTIMATE = Wording("no-estimate", "There is no estimate, because {cause}.")

# Why there is no interval.
NO_INTERVAL_WITHOUT_ROWS = Wording("no-interval-no-rows", "There is no interval, because it has no rows.")
ONE_CLUSTER = Wording(
    "no-interval-one-cluster", "There is no interval, because {subject} rests on fewer than two clusters."
)
NO_FREEDOM = Wording(
    "no-interval-no-freedom", "There is no interval, because no stratum has two clusters that hold its rows."
)
NO_RESAMPLES = Wording(
    "no-interval-no-resamples", "There is no interval, because fewer than two resamples are defined."
)

# Why an interval is only descriptive.
FEW_CLUSTERS = Wording(
    "few-clusters",
    "Descriptive: {subject} rests on {clusters} clusters, "
    "and an interval needs {needed} or more to be trusted.",
)
DOMINANT_WEIGHTS = Wording(
    "dominant-weights",
    "Descriptive: a few weights dominate, so that it rests in effect on {effective_clusters:.1f} clusters.",
)
ZERO_WIDTH = Wording(
    "zero-width", "Descriptive: the interval has zero width, which shows no variation here, not certainty."
)
UNDEFINED_REPLICATES = Wording(
    "undefined-replicates", "Descriptive: a replicate that leaves it undefined adds nothing to its variance."
)
OFTEN_UNDEFINED = Wording(
    "often-undefined",
    "Descriptive: it is undefined in many resamples. If a post-stratum lies in few clusters, merge it.",
)
JACKKNIFE_QUANTILE = Wording(
    "jackknife-quantile", "Descriptive: jackknife replicates do not give a quantile's standard error."
)

CENSUS = Wording(
    "census", "Every cluster of the population is in the sample, so there is no error from sampling clusters."
)
UNDEFINED_RESAMPLES = Wording(
    "undefined-resamples", "{undefined:,} of {resamples:,} resamples were undefined, and are left out."
)
