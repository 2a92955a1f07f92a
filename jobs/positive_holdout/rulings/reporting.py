"""What the freeze report, the page and the terminal say of the rulings."""

from collections.abc import Iterable

from jobs.notes import Note, Wording
from jobs.notes.numbers import counted
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.rulings.counts import RulingCounts, RulingsReport, add_up
from jobs.positive_holdout.rulings.reading import Rulings

ADJUDICATED = Wording(
    "disputes-adjudicated",
    "One adjudicator settled {regions:,} disputed region(s), and their {pixels:,} pixels are scored on that "
    "word alone. The server showed no prediction and no reviewer's name. No file can prove that they saw "
    "none elsewhere.",
)
UNRULED = Wording(
    "disputes-without-ruling",
    "The protocol allows rulings, but {unruled:,} of {regions:,} disputed region(s) have none, and stay "
    "unscored.",
)
NOT_FOR_OBJECTS = Wording(
    "rulings-settle-no-object",
    "Rulings settle pixels only. Objects are counted where the reviewers agreed, as if there were none.",
)


def report_rulings(
    protocol: Protocol, rulings: Rulings | None, crops: Iterable[RulingCounts | None]
) -> RulingsReport | None:
    if protocol.adjudication is None:
        return None
    totals = add_up(crop for crop in crops if crop)
    return RulingsReport(
        **totals.model_dump(),
        minimum_width=protocol.adjudication.minimum_width,
        adjudicator=rulings.adjudicator if rulings else None,
        sha256=rulings.sha256 if rulings else None,
        log_head=rulings.log_head if rulings else None,
    )


def ruling_caveats(report: RulingsReport | None) -> list[Note]:
    """Whoever may leave rulings out could keep only those that suit a model, so a reader must be told."""
    if report is None or not report.unruled_regions:
        return []
    return [UNRULED(unruled=report.unruled_regions, regions=report.regions)]


def ruling_limitations(report: RulingsReport | None, protocol: Protocol) -> list[Note]:
    if report is None or not report.settled_regions:
        return []
    notes = [ADJUDICATED(regions=report.settled_regions, pixels=report.settled_pixels)]
    if protocol.objects:
        notes.append(NOT_FOR_OBJECTS())
    return notes


def ruling_lines(report: RulingsReport | None) -> list[str]:
    if report is None or report.adjudicator is None:
        return []
    labels = ", ".join(f"{count:,} as {name}" for name, count in report.settled_as.items())
    settled_as = f" ({labels})" if labels else ""
    disputed = counted(report.regions, "disputed region")
    return [
        f"An adjudicator settled {report.settled_regions:,} of {disputed}{settled_as}, "
        f"and was unsure of {report.unsure_regions:,}. That is "
        f"{report.settled_pixels:,} of the {report.disputed_pixels:,} pixels that the reviewers disputed."
    ]
