"""Known weaknesses of the design, as the cautions and tables of each report that they affect."""

from collections.abc import Sequence
from dataclasses import asdict

from jobs.notes import Note
from jobs.reports.publication import Section
from jobs.reports.sheet import Sheet
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.streams import wordings
from jobs.warning_study.streams.alerting import Alerting
from jobs.warning_study.streams.frame import Missed


def missed_sheet(missed: Sequence[Missed]) -> Sheet:
    return Sheet.of([asdict(each) for each in missed])


def missed_section(missed: Sequence[Missed]) -> Section:
    text = (
        "Because of the cooldown, a low threshold's alerts are not a superset of a high one's: an early, "
        "weak alert silences a later, strong one. An alert outside every event of the frame is in no S1 "
        "clip, so false alarms and precision do not see it."
    )
    return Section("Alerts that the frame misses", [text], missed_sheet(missed))


def missed_cautions(missed: Sequence[Missed]) -> list[Note]:
    worst = max(missed, key=_missed_share)
    if not worst.outside_every_event:
        return []
    caution = wordings.FRAME_MISSES_ALERTS(
        missed=worst.outside_every_event,
        alerts=worst.alerts,
        system=worst.system,
        regime=worst.regime,
        point=worst.point,
    )
    return [caution]


def _missed_share(missed: Missed) -> float:
    return missed.outside_every_event / max(missed.alerts, 1)


def guard_cautions(clips: Sequence[Clip]) -> list[Note]:
    strata = {clip.stratum for clip in clips}
    approximate = {clip.stratum for clip in clips if not clip.pi_exact}
    if not approximate:
        return []
    return [wordings.GUARD_REMOVED_DRAWS(approximate=len(approximate), strata=len(strata))]


def floor_cautions(alerting: Alerting) -> list[Note]:
    """One for each system whose greatest score still alerts more often than some point's target."""
    cautions = []
    for system in alerting.study.systems:
        at_floor = []
        for regime in alerting.regimes:
            for name, point in alerting.found[system, regime].points.items():
                if point.keep:
                    load = point.loads["test"]
                    at_floor.append(wordings.POINT_AT_FLOOR(regime=regime, point=name, load=load))
        if at_floor:
            cautions.append(wordings.AT_FLOOR(system=system, points=at_floor))
    return cautions


def float32_cautions(alerting: Alerting) -> list[Note]:
    """One for each typed threshold that was compared as the float32 that prints the same."""
    cautions = []
    for (system, regime), alerted in alerting.found.items():
        for name, point in alerted.points.items():
            typed = alerting.given[system][regime][name]
            if point.threshold != typed:
                caution = wordings.FLOAT32_SCORES(
                    threshold=typed, stored=point.threshold, system=system, regime=regime, point=name
                )
                cautions.append(caution)
    return cautions


def missing_section(missing: Sheet) -> Section:
    text = (
        "A row with no score never alerts and starts no cooldown. It still counts in the hours, which are "
        "the same for all systems. In an AUROC it ranks below every score."
    )
    has_none = not any(row["missing"] for row in missing.rows)
    return Section("Missing scores", [text], missing, folded=has_none)
