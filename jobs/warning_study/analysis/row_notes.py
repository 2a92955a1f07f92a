"""The design's weak points, noted on each row that they affect: a row is often quoted without its report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from jobs.notes import Note
from jobs.warning_study.analysis import wordings
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.analysis.keys import S2_MOMENTS
from jobs.warning_study.analysis.results import Result
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.streams.frame import Missed

FROM_ALERTS = ("false_alarms_per_hour", "precision")
FROM_EVENTS = ("event_recall", "lead_time_mean")


def with_notes(results: Sequence[Result], clips: Clips, missed: Sequence[Missed]) -> list[Result]:
    weak_points = _WeakPoints(clips, missed)
    noted = []
    for result in results:
        notes = (
            *result.notes,
            *(() if clips.has_spans else _of_s2(result)),
            *weak_points.of_missed_alerts(result),
            *weak_points.of_missing_labels(result),
            *weak_points.of_the_guard(result),
        )
        noted.append(replace(result, notes=notes))
    return noted


def _of_s2(result: Result) -> Iterator[Note]:
    is_silent_rate = result.weighted_sets == ("S2",)
    s2_counts = result.figure.estimate if is_silent_rate else result.s2_weight_share
    if s2_counts and result.key.variant != S2_MOMENTS:
        yield wordings.ROW_S2_COUNTS_ROWS()
    if result.s2_weight_share == 0 and result.key.estimand in FROM_EVENTS:
        yield wordings.ROW_NO_S2_EVENT()
    if result.key.estimand in FROM_EVENTS and result.key.variant != S2_MOMENTS:
        yield wordings.ROW_NOT_OF_EVENTS()


class _WeakPoints:
    """Counts them once, for each regime and for all regimes pooled."""

    def __init__(self, clips: Clips, missed: Sequence[Missed]) -> None:
        self._missed: Counter[tuple[str, str, str]] = Counter()  # alerts, by system, regime and point
        for each in missed:
            for regime in (each.regime, POOLED):
                self._missed[each.system, regime, each.point] += each.outside_every_event

        self._unjudged: Counter[tuple[str, str]] = Counter()  # clips, by set and regime
        self._approximate: set[tuple[str, str]] = set()
        for clip, is_judged in zip(clips.rows, clips.is_judged, strict=True):
            places = [(clip.set, clip.regime), (clip.set, POOLED)]
            if not is_judged:
                self._unjudged.update(places)
            if not clip.pi_exact:
                self._approximate.update(places)

    def of_missed_alerts(self, result: Result) -> Iterator[Note]:
        key = result.key
        if key.estimand not in FROM_ALERTS:
            return
        counts = []
        for system in result.systems:
            alerts = self._missed[system, key.regime, key.point]
            if alerts:
                counts.append(wordings.ALERTS_OF_SYSTEM(alerts=alerts, system=system))
        if counts:
            yield wordings.ROW_MISSES_ALERTS(counts=counts)

    def of_missing_labels(self, result: Result) -> Iterator[Note]:
        """A ratio leaves an unlabelled clip out above and below the line. A rate keeps all of its hours."""
        if not result.key.estimand.endswith("_per_hour"):
            return
        clips = sum(self._unjudged[place] for place in _places_of(result))
        if clips:
            yield wordings.ROW_LACKS_LABELS(clips=clips)

    def of_the_guard(self, result: Result) -> Iterator[Note]:
        if self._approximate.intersection(_places_of(result)):
            yield wordings.ROW_PI_APPROXIMATE()


def _places_of(result: Result) -> list[tuple[str, str]]:
    """Each set whose weights the row uses, with the row's regime."""
    return [(name, result.key.regime) for name in result.weighted_sets]
