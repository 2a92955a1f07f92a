"""Which clips are rated when, and by whom."""

from collections.abc import Iterator, Sequence
from itertools import product, zip_longest
from math import floor

from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.label_settings import Labels
from jobs.warning_study.protocol.queues import CALIBRATION, Assignment
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.streams.chance import Chance
from services.digests import digest_json


def interleaved(clips: Sequence[Clip], regimes: Sequence[str], chance: Chance) -> list[Clip]:
    """A random order in which the regimes take turns."""
    queues = []
    for regime in regimes:
        own = [clip for clip in clips if clip.regime == regime]
        queues.append(chance.shuffled(own))

    order = []
    for turn in zip_longest(*queues):
        order += [clip for clip in turn if clip is not None]
    return order


def with_phases(clips: Sequence[Clip], regimes: Sequence[str], study: Study) -> list[Clip]:
    """Phase 1 is S3, the first S1 clips and the calibration clips. Phase 2 is the rest."""
    settings = study.sampling
    calibration: set[str] = set()
    first_phase = {clip.clip_id for clip in clips if clip.set == "S3"}
    for name in ("S1", "S2", "S3"):
        # Each set starts with the regime after the last set's, which balances the calibration clips.
        turn = len(calibration) % len(regimes)
        rotated = [*regimes[turn:], *regimes[:turn]]
        members = [clip for clip in clips if clip.set == name]
        order = interleaved(members, rotated, Chance(study.seed, "phases", name))
        ids = [clip.clip_id for clip in order]

        calibration.update(ids[: settings.calibration.get(name, 0)])
        if name == "S1":
            first_phase.update(ids[: settings.first_phase])
    first_phase |= calibration

    phased = []
    for clip in clips:
        update = {
            "phase": 1 if clip.clip_id in first_phase else 2,
            "calibration": clip.clip_id in calibration,
        }
        phased.append(clip.model_copy(update=update))
    return phased


def assign(clips: Sequence[Clip], labels: Labels) -> list[Assignment]:
    """Everyone rates the calibration clips. The raters take the other clips in rotation."""
    everyone = dict.fromkeys([*labels.raters, labels.owner])
    assignments = []
    rotated = []
    for clip in clips:
        if not clip.calibration:
            rotated.append(clip)
            continue
        for rater, task in product(everyone, ["prefix", "event"]):
            assignments.append(Assignment(CALIBRATION, rater, clip.clip_id, task))

    for turn, clip in enumerate(sorted(rotated, key=_rotation_order)):
        for rater, task in _tasks(turn, labels):
            assignments.append(Assignment(f"phase{clip.phase or 1}", rater, clip.clip_id, task))
    return assignments


def _rotation_order(clip: Clip) -> tuple[object, ...]:
    """S3_hard may be dropped later. It comes last, so that dropping it changes no other clip's raters.

    Queues are sorted by id. If turns were too, a queue's tasks would repeat in a cycle that only S3_hard
    clips break, and a rater could tell those apart. So turns follow a hash of the id.
    """
    return clip.phase or 1, clip.set == "S3_hard", digest_json(clip.clip_id)


def _tasks(turn: int, labels: Labels) -> Iterator[tuple[str, str]]:
    """Clip i goes to raters i and i + 1 for its prefix, and to rater i + 2 for its event."""
    count = len(labels.raters)
    first, second, third = (labels.raters[(turn + step) % count] for step in range(3))
    yield first, "prefix"
    yield second, "prefix"
    yield third, "event"

    # Whole rounds get an outcome rating, so that every rater has a share. At 0.25, it is every fourth.
    rounds = turn // count
    due_before = floor(rounds * labels.second_rating)
    due_after = floor((rounds + 1) * labels.second_rating)
    if due_after > due_before:
        yield first, "outcome"
