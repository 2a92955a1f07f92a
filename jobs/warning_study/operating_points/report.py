"""The thresholds, their loads and the floors."""

from jobs.warning_study.operating_points.frozen import freeze
from jobs.warning_study.protocol.publishing import Publication, Section, Sheet
from jobs.warning_study.protocol.study import SPLITS
from jobs.warning_study.streams.exposure import Alerting, Thresholds


def points_section(points: Sheet) -> Section:
    text = (
        "Loads are alerts an hour. The val points are primary: they are frozen on validation, so their test "
        "loads differ from the target. The test points are secondary, and give equal loads. A floor is the "
        "load at the greatest score. A system whose floor is above the target is reported at its floor, and "
        "again with its alerts thinned at random to the target."
    )
    return Section("Operating points", [text], points)


def floor_cautions(alerting: Alerting) -> list[str]:
    cautions = []
    for system in alerting.exposure.study.systems:
        at_floor = [
            f"{regime} {name} ({point.loads['test']:.1f} an hour on test)"
            for regime in alerting.exposure.regimes
            for name, point in alerting.found[system, regime].points.items()
            if point.keep
        ]
        if at_floor:
            cautions.append(f"{system} cannot alert that seldom, and is at its floor: {', '.join(at_floor)}.")
    return cautions


def publication(thresholds: Thresholds, alerting: Alerting) -> Publication:
    exposure, points = alerting.exposure, Sheet.of(alerting.rows())
    sizes = Sheet.of(
        [
            {
                "split": split,
                "regime": regime,
                "rows": exposure.scores.streams[split][regime].rows,
                "hours": exposure.hours(regime, split),
            }
            for split in SPLITS
            for regime in exposure.regimes
        ]
    )
    systems, regimes = ", ".join(exposure.study.systems), ", ".join(exposure.regimes)
    return Publication(
        title="Operating points",
        main="thresholds.json",
        document={
            "thresholds": thresholds,
            "operating_points": points.rows,
            "exposure": sizes.rows,
            "frozen": freeze(thresholds, exposure),
        },
        lead=[f"Thresholds are frozen for the systems {systems} in the regimes {regimes}."],
        cautions=[*floor_cautions(alerting), *exposure.cautions()],
        sections=[points_section(points), Section("Exposure", sheet=sizes)],
        tables={"operating-points.csv": points},
        summary=points.only("system", "regime", "point", "threshold", "val_load", "test_load", "at_floor"),
    )
