"""The columns of the manifest that no rater may see: who rates a clip, and what each system did near it."""

from collections import defaultdict
from collections.abc import Sequence

from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.queues import Assignment
from jobs.warning_study.streams.alerting import Alerting
from jobs.warning_study.streams.anchor_scores import anchor_scores
from jobs.warning_study.streams.scores import BELOW_EVERY_SCORE
from jobs.warning_study.streams.timeline import NEVER, first_between, seconds_of, ticks

Columns = dict[str, object]


def server_side_columns(
    clips: Sequence[Clip],
    assignments: Sequence[Assignment],
    alerting: Alerting,
    thresholds_digest: str,
) -> list[Columns]:
    """One for each clip."""
    raters = defaultdict(list)
    for assignment in assignments:
        raters[assignment.clip_id, assignment.task].append(assignment.rater)
    scores = anchor_scores(alerting.exposure, clips)

    rows = []
    for place, clip in enumerate(clips):
        row: Columns = {"coverage_cell": _cell_coverage(clip)}
        for task in ("prefix", "event", "outcome"):
            row[f"{task}_raters"] = " ".join(raters[clip.clip_id, task])
        for system in scores:
            score = float(scores[system][place])
            row[f"score_{system}_anchor"] = None if score == BELOW_EVERY_SCORE else score
        row["thresholds_digest"] = thresholds_digest
        rows.append(row)
    _add_alerts(rows, clips, alerting)
    return rows


def _cell_coverage(clip: Clip) -> float | None:
    if not clip.N_cell:
        return None
    return (clip.N_covered_cell or 0) / clip.N_cell


def _add_alerts(rows: Sequence[Columns], clips: Sequence[Clip], alerting: Alerting) -> None:
    """For each system and point, whether it alerted near the clip's anchor, and when it first did."""
    anchors = alerting.exposure.moments(clips)
    window = ticks(alerting.study.sampling.window)
    for system, regime in alerting.exposure.cases:
        places = [place for place, clip in enumerate(clips) if clip.regime == regime]
        starts = anchors[places] - window
        ends = anchors[places] + window
        for point in alerting.study.point_names:
            first = first_between(alerting.alerts(system, regime, point), starts, ends)
            has_fired = (first != NEVER).tolist()
            times = seconds_of(first).tolist()
            for place, fired, time in zip(places, has_fired, times, strict=True):
                rows[place][f"fired_{system}_{point}"] = fired
                rows[place][f"t_alert_{system}_{point}"] = time if fired else None
