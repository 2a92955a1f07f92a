"""The design's weak points, noted on each row that they affect: a row is often quoted without its report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.analysis.estimands import S2_MOMENTS
from jobs.warning_study.analysis.results import Note, Result
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.streams.frame import Missed

FROM_ALERTS = ("false_alarms_per_hour", "precision")
FROM_EVENTS = ("event_recall", "lead_time_mean")


def with_notes(results: Sequence[Result], clips: Clips, missed: Sequence[Missed]) -> list[Result]:
    outside: Counter[tuple[str, str, str]] = Counter()
    for each in missed:
        for regime in (each.regime, POOLED):
            outside[each.system, regime, each.point] += each.outside_every_event
    guarded = {(clip.set, at) for clip in clips.rows if not clip.pi_exact for at in (clip.regime, POOLED)}

    unlabelled: Counter[tuple[str, str]] = Counter()
    for clip in compress(clips.rows, ~clips.is_judged):
        unlabelled.update((clip.set, at) for at in (clip.regime, POOLED))

    def notes(result: Result) -> Iterator[Note]:
        key = result.key
        yield from _of_s2(result)
        if key.estimand in FROM_ALERTS:
            counts = {system: outside[system, key.regime, key.point] for system in result.systems}
            if any(counts.values()):
                listed = ", ".join(f"{count:,} of {system}" for system, count in counts.items() if count)
                yield Note("misses alerts", f"The frame misses alerts: {listed}.")
        lacking = sum(unlabelled[name, key.regime] for name in result.weighted_sets)
        if lacking and key.estimand.endswith("_per_hour"):
            yield Note(
                "labels missing", f"It lacks what {lacking:,} clips with no warranted label stand for."
            )
        if any((name, key.regime) in guarded for name in result.weighted_sets):
            yield Note("π approximate", "The same-route guard made π approximate.")

    return [replace(result, notes=(*result.notes, *notes(result))) for result in results]


def _of_s2(result: Result) -> Iterator[Note]:
    key = result.key
    counts_rows = result.s2_weight_share or (result.weighted_sets == ("S2",) and result.figure.estimate)
    if counts_rows and key.variant != S2_MOMENTS:
        yield Note("S2 counts rows", f"S2's weights count rows, not moments: see the variant {S2_MOMENTS}.")
    if result.s2_weight_share == 0 and key.estimand in FROM_EVENTS:
        yield Note("no S2 event", "No S2 clip holds an event, so it sees none that every system missed.")
