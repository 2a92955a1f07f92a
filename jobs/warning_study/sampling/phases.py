"""Which clips are rated when, and by whom."""

from collections.abc import Sequence
from itertools import zip_longest
from math import floor

from jobs.warning_study.protocol.manifest import Clip
from jobs.warning_study.protocol.queues import CALIBRATION, Assignment
from jobs.warning_study.protocol.study import Labels, Study
from jobs.warning_study.streams.chance import Chance
from services.digests import digest_json


def interleaved(clips: Sequence[Clip], regimes: Sequence[str], chance: Chance) -> list[Clip]:
    """A random order in which the regimes take turns."""
    queues = [chance.shuffled([clip for clip in clips if clip.regime == regime]) for regime in regimes]
    return [clip for turn in zip_longest(*queues) for clip in turn if clip]


def with_phases(clips: Sequence[Clip], regimes: Sequence[str], study: Study) -> list[Clip]:
    """Phase 1 is S3, the first S1 clips and the calibration clips. Phase 2 is the rest."""
    calibration: list[str] = []
    first = {clip.clip_id for clip in clips if clip.set == "S3"}
    for name in ("S1", "S2", "S3"):
        # Each set starts where the last one stopped, which balances the calibration clips over regimes.
        turn = len(calibration) % len(regimes)
        members = [clip for clip in clips if clip.set == name]
        order = interleaved(members, [*regimes[turn:], *regimes[:turn]], Chance(study.seed, "phases", name))
        calibration += [clip.clip_id for clip in order[: study.sampling.calibration.get(name, 0)]]
        if name == "S1":
            first |= {clip.clip_id for clip in order[: study.sampling.first_phase]}
    first |= set(calibration)
    return [
        clip.model_copy(
            update={"phase": 1 if clip.clip_id in first else 2, "calibration": clip.clip_id in calibration}
        )
        for clip in clips
    ]


def assign(clips: Sequence[Clip], labels: Labels) -> list[Assignment]:
    """Clip i of the first draw goes to raters i and i + 1 for its prefix, and to i + 2 for its event."""
    raters, assignments = labels.raters, []
    for clip in (each for each in clips if each.calibration):
        for rater in dict.fromkeys([*raters, labels.owner]):
            assignments += [
                Assignment(CALIBRATION, rater, clip.clip_id, task) for task in ("prefix", "event")
            ]
    # S3_hard may be dropped later. It comes last, so that this changes no other clip's raters. Turns do not
    # follow the ids, as queues do: a queue's tasks would repeat in a cycle that only S3_hard clips break.
    order = sorted(clips, key=lambda clip: (clip.phase, clip.set == "S3_hard", digest_json(clip.clip_id)))
    for turn, clip in enumerate(each for each in order if not each.calibration):
        first, second, third = (raters[(turn + step) % len(raters)] for step in range(3))
        tasks = [(first, "prefix"), (second, "prefix"), (third, "event")]
        rounds = turn // len(raters)  # whole rounds are rated twice, so that every rater has a share
        if floor((rounds + 1) * labels.second_rating) > floor(rounds * labels.second_rating):
            tasks.append((first, "outcome"))
        assignments += [Assignment(f"phase{clip.phase}", rater, clip.clip_id, task) for rater, task in tasks]
    return assignments
