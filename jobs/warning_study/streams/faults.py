"""Known weaknesses of the design, said in the reports where they bite."""

from collections.abc import Sequence
from dataclasses import asdict

from jobs.warning_study.protocol.manifest import Clip
from jobs.warning_study.protocol.publishing import Section, Sheet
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


def missed_cautions(missed: Sequence[Missed]) -> list[str]:
    worst = max(missed, key=lambda each: each.outside_every_event / max(each.alerts, 1))
    if not worst.outside_every_event:
        return []
    return [
        f"The frame misses some alerts, at worst {worst.outside_every_event:,} of the {worst.alerts:,} of "
        f"{worst.system} at {worst.regime} {worst.point}, so false alarms are too low there. A study with "
        'frame = "union" under [sampling] misses none.'
    ]


def guard_cautions(clips: Sequence[Clip]) -> list[str]:
    strata = {clip.stratum for clip in clips if not clip.pi_exact}
    if not strata:
        return []
    return [
        f"The same-route guard removed a draw, so π is approximate in {len(strata):,} of "
        f"{len({clip.stratum for clip in clips}):,} strata. The manifest marks their clips in pi_exact."
    ]
