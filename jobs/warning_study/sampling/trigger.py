"""The one pre-specified adaptation: when Phase 1 finds few warranted alerts, Phase 2 moves from S2 to S1.

The new clips come only from strata that had no draw. A further draw from any other stratum would change
the π of the clips that it already has.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, cycle, islice

import numpy as np

from jobs.warning_study.protocol.labels import read_consensus
from jobs.warning_study.protocol.manifest import Clip, read_manifest
from jobs.warning_study.protocol.queues import Assignment, with_ids
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.sampling.allocation import Budget, Stratum, allocate
from jobs.warning_study.sampling.drawing import Fleet, draw, with_coverage
from jobs.warning_study.sampling.phases import interleaved
from jobs.warning_study.streams.chance import Chance
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.guard import Guard
from services.errors import InputError


@dataclass(frozen=True)
class Trigger:
    clips: int  # of S1, in Phase 1
    labelled: int
    warranted_share: float
    threshold: float
    fired: bool
    movable: int = 0  # the Phase 2 clips of S2 that nobody has rated
    moved: int = 0


def check_trigger(
    clips: list[Clip], strata: Sequence[Stratum], exposure: Exposure, fleet: Fleet, registration: Registration
) -> tuple[Trigger, dict[str, Clip]]:
    """`clips` and `strata` are the first draw, made again. Each new clip is keyed by the id it replaces."""
    inputs, settings = exposure.run.inputs, exposure.study.sampling
    earlier = read_manifest(inputs)
    earlier.hold(registration)
    seals = {clip.seal for clip in clips}
    earlier.table.refuse(
        np.array([clip.seal not in seals and clip.set != "S3_hard" for clip in earlier.clips]),
        "clip_id",
        "is not as these inputs draw it. Give the first draw's manifest, with its --exclude and "
        "--candidates.",
    )
    labels = read_consensus(inputs, earlier, registration)
    first = {clip.clip_id for clip in clips if clip.set == "S1" and clip.phase == 1}
    answers = labels.warranted[[clip.clip_id in first for clip in earlier.clips]]
    answers = answers[~np.isnan(answers)]
    if not len(answers):
        raise InputError("labels: no S1 clip of Phase 1 has a warranted label yet. Rate Phase 1 first.")
    share = float(answers.mean())
    trigger = Trigger(len(first), len(answers), share, settings.trigger, fired=share < settings.trigger)
    if not trigger.fired:
        return trigger, {}
    if not registration.decided("phase2"):
        registration.breach(
            "The Phase 2 trigger has fired, and nothing moves until that is logged. "
            "Log it in --decisions as: DATE,phase2,S2,S1,REASON"
        )
        return trigger, {}

    rated = {clip.clip_id for clip in compress(earlier.clips, labels.is_rated)}
    movable = [clip for clip in clips if clip.set == "S2" and clip.phase == 2 and clip.clip_id not in rated]
    movable = interleaved(movable, exposure.regimes, Chance(exposure.study.seed, "reallocation"))
    added = _from_uncovered(strata, len(movable), exposure, fleet)
    named = with_ids([*clips, *added], exposure.study.seed)[len(clips) :]
    successors = {old.clip_id: new for old, new in zip(movable, named, strict=False)}
    return replace(trigger, movable=len(movable), moved=len(added)), successors


def reallocate(
    clips: Sequence[Clip], assignments: Sequence[Assignment], successors: Mapping[str, Clip]
) -> tuple[list[Clip], list[Assignment]]:
    """A new clip takes over the raters of the one it replaces.

    Rotating afresh would give some clips' events to raters who have already seen their prefixes.
    """
    kept = [clip for clip in clips if clip.clip_id not in successors]
    natural = with_coverage([clip for clip in [*kept, *successors.values()] if clip.weight])
    handed_over = [
        each._replace(clip_id=successors[each.clip_id].clip_id) if each.clip_id in successors else each
        for each in assignments
    ]
    return [*natural, *(clip for clip in kept if not clip.weight)], handed_over


def _from_uncovered(strata: Sequence[Stratum], count: int, exposure: Exposure, fleet: Fleet) -> list[Clip]:
    fresh = [replace(stratum, draws=0) for stratum in strata]
    uncovered = [new for new, old in zip(fresh, strata, strict=True) if "+" in old.cell[1] and not old.draws]
    cells = sorted({stratum.cell for stratum in uncovered}, key=lambda cell: cell[::-1])
    cap = exposure.study.sampling.cap
    # The cells take equal shares. What one of them cannot place goes to the others.
    allocate(uncovered, Budget(Counter(islice(cycle(cells), count)), cap, spent_on=strata))
    left = count - sum(stratum.draws for stratum in uncovered)
    budget = Budget(dict.fromkeys(cells, left), cap, spent_on=[*strata, *uncovered])
    while left:
        by_need = sorted(uncovered, key=lambda stratum: (stratum.draws, -len(stratum.units)))
        if not any(budget.spend(stratum) for stratum in by_need):
            break
        left -= 1
    drawn = draw("S1", fresh, {}, fleet, exposure.study.seed, Guard())
    return [clip.model_copy(update={"phase": 2, "reallocated": True}) for clip in drawn.clips]
