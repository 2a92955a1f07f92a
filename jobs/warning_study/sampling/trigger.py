"""The one pre-specified adaptation: when Phase 1 finds few warranted alerts, Phase 2 moves from S2 to S1.

The new clips come only from strata that had no draw. A further draw from any other stratum would change
the π of the clips that it already has.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, cycle, islice

import numpy as np

from jobs.runtime import Inputs
from jobs.warning_study.protocol import wordings
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.labels import Consensus, read_consensus
from jobs.warning_study.protocol.manifest import Manifest, read_manifest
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
    clips: list[Clip],
    strata: Sequence[Stratum],
    exposure: Exposure,
    fleet: Fleet,
    registration: Registration,
) -> tuple[Trigger, dict[str, Clip]]:
    """Test the trigger, and draw the new clips, each under the id of the clip that it replaces.

    `clips` and `strata` are the first draw, made again.
    """
    inputs = exposure.run.inputs
    seed = exposure.study.seed
    manifest = _read_first_draw(inputs, clips, registration)
    labels = read_consensus(inputs, manifest, registration)
    trigger = _test(clips, manifest, labels, exposure.study.sampling.trigger)
    if not trigger.fired:
        return trigger, {}
    if not registration.decided("phase2"):
        registration.breach(wordings.TRIGGER_NOT_LOGGED())
        return trigger, {}

    rated = {clip.clip_id for clip in compress(manifest.clips, labels.is_rated)}
    movable = []
    for clip in clips:
        if clip.set == "S2" and clip.phase == 2 and clip.clip_id not in rated:
            movable.append(clip)
    movable = interleaved(movable, exposure.regimes, Chance(seed, "reallocation"))

    added = _from_uncovered(strata, len(movable), exposure, fleet)
    added = with_ids([*clips, *added], seed)[len(clips) :]  # named with the others, so that no id repeats
    successors = {old.clip_id: new for old, new in zip(movable, added, strict=False)}
    return replace(trigger, movable=len(movable), moved=len(added)), successors


def _read_first_draw(inputs: Inputs, clips: Sequence[Clip], registration: Registration) -> Manifest:
    manifest = read_manifest(inputs)
    manifest.check(registration)

    seals = {clip.seal for clip in clips}
    differs = []
    for clip in manifest.clips:
        may_be_dropped = clip.set == "S3_hard"
        differs.append(clip.seal not in seals and not may_be_dropped)
    complaint = (
        "is not as these inputs draw it. Give the first draw's manifest, with its --exclude and --candidates."
    )
    manifest.table.refuse(np.array(differs), "clip_id", complaint)
    return manifest


def _test(clips: Sequence[Clip], manifest: Manifest, labels: Consensus, threshold: float) -> Trigger:
    first_phase = {clip.clip_id for clip in clips if clip.set == "S1" and clip.phase == 1}
    is_counted = [clip.clip_id in first_phase for clip in manifest.clips]
    answers = labels.warranted[is_counted]
    answers = answers[~np.isnan(answers)]
    if not len(answers):
        raise InputError("labels: no S1 clip of Phase 1 has a warranted label yet. Rate Phase 1 first.")
    share = float(answers.mean())
    return Trigger(
        clips=len(first_phase),
        labelled=len(answers),
        warranted_share=share,
        threshold=threshold,
        fired=share < threshold,
    )


def reallocate(
    clips: Sequence[Clip],
    assignments: Sequence[Assignment],
    successors: Mapping[str, Clip],
) -> tuple[list[Clip], list[Assignment]]:
    """Put each new clip in the place of an old one, with the same raters.

    Rotating afresh would give some clips' events to raters who have already seen their prefixes.
    """
    kept = [clip for clip in clips if clip.clip_id not in successors]
    natural = [clip for clip in [*kept, *successors.values()] if clip.weight]
    candidates = [clip for clip in kept if not clip.weight]

    handed_over = []
    for assignment in assignments:
        successor = successors.get(assignment.clip_id)
        if successor:
            handed_over.append(assignment._replace(clip_id=successor.clip_id))
        else:
            handed_over.append(assignment)
    return [*with_coverage(natural), *candidates], handed_over


def _from_uncovered(strata: Sequence[Stratum], count: int, exposure: Exposure, fleet: Fleet) -> list[Clip]:
    """Up to `count` clips from the strata that had no draw, in cells of two or more systems."""
    second_draw = []
    uncovered = []
    for stratum in strata:
        fresh = replace(stratum, draws=0)
        second_draw.append(fresh)
        _, pattern = stratum.cell
        if "+" in pattern and not stratum.draws:
            uncovered.append(fresh)

    _allocate_equally(uncovered, count, exposure.study.sampling.cap, first_draw=strata)
    drawn = draw("S1", second_draw, {}, fleet, exposure.study.seed, Guard())
    update = {"phase": 2, "reallocated": True}
    return [clip.model_copy(update=update) for clip in drawn.clips]


def _allocate_equally(strata: Sequence[Stratum], count: int, cap: int, first_draw: Sequence[Stratum]) -> None:
    """The cells take equal shares. What one of them cannot place goes to the others."""
    cells = {stratum.cell for stratum in strata}
    in_turn = sorted(cells, key=lambda cell: cell[::-1])  # by pattern, so that the regimes alternate
    shares = Counter(islice(cycle(in_turn), count))
    allocate(strata, Budget(shares, cap, spent_on=first_draw))

    left = count - sum(stratum.draws for stratum in strata)
    budget = Budget(dict.fromkeys(cells, left), cap, spent_on=[*first_draw, *strata])
    for _ in range(left):
        by_need = sorted(strata, key=lambda stratum: (stratum.draws, -len(stratum.units)))
        if not any(budget.spend(stratum) for stratum in by_need):  # this stops at the first that may draw
            break
