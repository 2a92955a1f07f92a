"""What the two jobs of a state validation say."""

from jobs.notes import Wording

# The cautions of a drawn sample.
ROWS_IN_NO_CELL = Wording(
    "state-rows-in-no-cell", "{rows:,} rows fall in no cell, so no estimate will include them: {cells:some}."
)
ROWS_OF_CELL = Wording("state-rows-of-cell", "{cell} ({rows:,})")
UNDRAWN_STRATA = Wording(
    "state-undrawn-strata", "{rows:,} rows are in strata that get no window. Give their cells more."
)
CELLS_SHORT = Wording(
    "state-cells-short", "Too few rows, the cap or the guard leave cells short: {cells:some}."
)
SHORT_CELL = Wording("state-short-cell", "{cell} ({windows} of {allocation})")
TEST_ROWS = Wording("state-test-rows", "{rows:,} rows of the test split are left out of the frame.")
ROWS_FAR_APART = Wording(
    "state-rows-far-apart",
    "The frame's rows are mostly {gap:g} s apart. If its t is in milliseconds, give it in seconds and draw "
    "again, or raters will see the wrong moments.",
)

# The headline of the results.
AGAINST_TRUTH = Wording(
    "state-against-truth",
    "Against {definition}, the positive states ({states:join, }) have a precision of {precision} and a "
    "recall of {recall}.",
)
BLIND_SPOT = Wording(
    "state-blind-spot",
    "As stated in advance, it {statement}: its recall of {definition} was expected to be near 0, and is "
    "{recall}.",
)
RECALL_INTERVALS = Wording(
    "state-recall-intervals",
    "Those are the registered intervals, which are often too narrow for a recall. Rely on the interval for "
    "shares: {intervals:join; }.",
)
INTERVAL_OF_DEFINITION = Wording("state-interval-of-definition", "recall of {definition}, {interval}")

# The cautions of the results.
ONE_MORE_MISS = Wording(
    "state-one-more-miss",
    "Recall of {definition} may be too high, and its interval too narrow: one more missed window could take "
    "it from {recall:.0%} to {lowered:.0%}.",
)
FIGURES_LACK_ROWS = Wording(
    "state-figures-lack-rows", "{rows:,.0f} rows of the frame fall in no cell, so no figure includes them."
)
FIGURES_LACK_STRATA = Wording(
    "state-figures-lack-strata",
    "{rows:,.0f} rows are in strata that got no window, so the figures describe only {coverage:percent} of "
    "the frame, and may be far from those of the whole.",
)
LOW_KAPPA = Wording(
    "state-low-kappa", "The raters' kappa of {name} is {kappa:.3f}. The target is {target:g}."
)
UNDEFINED_KAPPA = Wording(
    "state-undefined-kappa", "The raters' kappa of {name} is undefined. The target is {target:g}."
)
WINDOWS_LEFT_OUT = Wording(
    "state-windows-left-out", "Windows that are unknown, disputed or unrated are left out: {counts:join, }."
)
WINDOWS_OF_DEFINITION = Wording("state-windows-of-definition", "{definition} {windows:,}")
READ_AS_UNKNOWN = Wording(
    "state-read-as-unknown", "These answers to {field} are read as unknown, and not as a no: {answers:some}."
)
NEARLY_A_YES = Wording(
    "state-nearly-a-yes",
    "These answers to {field} count as a no, though they look like one of {yes:join, }: {answers:some}. "
    "Correct any that is a slip.",
)
UNLISTED_RATERS = Wording(
    "state-unlisted-raters",
    "These raters are not in state.raters: {raters:some}. A misspelt name counts as another person, who can "
    "agree with its owner.",
)

KAPPA = Wording("state-kappa", "{value:.2f}")
