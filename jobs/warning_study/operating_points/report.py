"""What `operating-points` publishes: the thresholds, their loads and the floors."""

from collections.abc import Sequence
from functools import partial
from itertools import product

from jobs.notes import Note
from jobs.notes.numbers import number
from jobs.reports.answer import Answer
from jobs.reports.figures import bars
from jobs.reports.publication import Publication, Section
from jobs.reports.sheet import Sheet
from jobs.warning_study.operating_points.frozen import freeze
from jobs.warning_study.protocol.study import SPLITS
from jobs.warning_study.streams.alerting import Alerting, Thresholds
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.faults import floor_cautions, missing_section


def points_section(points: Sheet) -> Section:
    text = (
        "Loads are alerts an hour. The val points are primary: they are frozen on validation, so their test "
        "loads differ from the target. The test points are secondary, and give equal loads. A floor is the "
        "load at the greatest score. A system whose floor is above the target is reported at its floor, and "
        "again with its alerts thinned at random to the target."
    )
    loads = [column for column in points.columns if column.endswith(("_load", "_floor"))]
    return Section("Operating points", [text], points.showing("{:,.2f}".format, *loads))


def _sizes(exposure: Exposure) -> Sheet:
    rows = []
    for split, regime in product(SPLITS, exposure.regimes):
        row = {
            "split": split,
            "regime": regime,
            "rows": exposure.scores.streams[split][regime].rows,
            "hours": exposure.hours(regime, split),
        }
        rows.append(row)
    return Sheet.of(rows)


def publication(thresholds: Thresholds, alerting: Alerting) -> Publication:
    exposure = alerting.exposure
    points = alerting.sheet()
    sizes = _sizes(exposure)
    missing = exposure.missing_scores()
    systems = ", ".join(exposure.study.systems)
    regimes = ", ".join(exposure.regimes)
    notes = [*floor_cautions(alerting), *exposure.cautions()]
    return Publication(
        title="Operating points",
        main="thresholds.json",
        document={
            "thresholds": thresholds,
            "operating_points": points.records(),
            "exposure": sizes.records(),
            "missing_scores": missing.records(),
            "frozen": freeze(thresholds, exposure),
        },
        lead=[f"Thresholds are frozen for the systems {systems} in the regimes {regimes}."],
        cautions=notes,
        sections=[points_section(points), Section("Exposure", sheet=sizes), missing_section(missing)],
        tables={"operating-points.csv": points},
        answer=_answer(points, exposure, notes),
        summary=points.only("system", "regime", "point", "threshold", "val_load", "test_load", "at_floor"),
    )


def _answer(points: Sheet, exposure: Exposure, notes: Sequence[Note]) -> Answer:
    """The loads on validation, in the first regime and at the highest target."""
    point = exposure.study.primary_points[-1]
    regime = exposure.regimes[0]
    loads = {}
    for row in points.rows:
        if row["regime"] == regime and row["point"] == point.name:
            loads[row["system"]] = row["val_load"] or 0

    show = partial(number, digits=3)
    levels = ", ".join(f"{show(load)} for {system}" for system, load in loads.items())
    hours = exposure.hours(regime, "val")
    return Answer(
        finding=f"Each system's alert threshold is now fixed. In the {regime} regime, for a target of "
        f"{point.rate:g} alerts an hour, the validation recordings give {levels}.",
        picture=bars(loads, label="Alerts an hour, on validation", show=show),
        rests_on=f"{hours:,.1f} hours of that regime. Every alert was counted, so there is no interval.",
        caveats=["No clip is rated yet, so this says nothing of whether the alerts are right.", *notes[:1]],
    )
