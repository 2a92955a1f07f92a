"""The registered estimators of a warning study.

A clip has a weight w, and the labels W (a warning was warranted) and E (an event followed). With H hours:

    recall                Σ w E detected / Σ w E           over S1 and S2
    mean lead time        Σ w E lead / Σ w E               over S1 and S2
    false alarms an hour  Σ w fired (1 − W) / H            over S1
    precision             Σ w fired W / Σ w fired          over S1
    silent rate           Σ w W / H                        over S2

S3 has no weights, so it enters only the unweighted estimates. Recall among flagged events is recall over S1.

The repaired design has the same formulas, with E for "an event began within the clip's span". There an event
is flagged if any system warned of it, and the share of events that were takes the place of the silent rate.
"""

from dataclasses import dataclass, replace

import numpy as np

from jobs.stats import Estimand, Sample, difference, mixture
from jobs.stats.arrays import Flags, Floats
from jobs.stats.estimands import UNBOUNDED
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.analysis.keys import FLAGGED_RECALL
from jobs.warning_study.analysis.responses import Response
from jobs.warning_study.protocol.clip import NATURAL_SETS
from jobs.warning_study.protocol.unseen import unseen_ratio


@dataclass(frozen=True)
class Planned:
    """An estimand, with what its row of the results says about its weights."""

    estimand: Estimand
    weighted_sets: tuple[str, ...] = ()  # those whose coverage stands beside it; none if it is unweighted
    s2_share: float | None = None  # of its weight
    unseen: float = 0.0  # the weight of the misses that its interval allows for, against its own

    def minus(self, other: "Planned") -> "Planned":
        """The paired difference from another system's estimand on the same clips."""
        return replace(self, estimand=difference(self.estimand, other.estimand))


@dataclass(frozen=True)
class Domain:
    """The clips that an estimate uses."""

    sample: Sample
    weighted_sets: tuple[str, ...] = ()
    s2_share: float | None = None
    unseen: float = 0.0

    def mean(self, values: Floats | Flags) -> Planned:
        return self._plan(self.sample.mean(values))

    def mean_time(self, seconds: Floats) -> Planned:
        """A time may be negative, though no clip's is."""
        return self._plan(self.sample.mean(seconds).within(*UNBOUNDED))

    def median(self, seconds: Floats) -> Planned:
        return self._plan(self.sample.median(seconds).within(*UNBOUNDED))

    def ratio(self, numerator: Floats, denominator: Floats) -> Planned:
        return self._plan(self.sample.ratio(numerator, denominator))

    def auroc(self, scores: Floats, truth: Floats) -> Planned:
        return self._plan(self.sample.auroc(scores, truth))

    def an_hour(self, counts: Floats, hours: float) -> Planned:
        """The hours are known, so they stay fixed when devices are resampled."""
        total = self.sample.total(counts)
        return self._plan(mixture([total], [1 / hours]))

    def _plan(self, estimand: Estimand) -> Planned:
        return Planned(estimand, self.weighted_sets, self.s2_share, self.unseen)


class Scope:
    """The estimands of the clips `rows`, such as those of one regime, under one set of weights."""

    def __init__(
        self, clips: Clips, everyone: Sample, weights: Floats, rows: Flags, hours: float, is_flagged: Flags
    ) -> None:
        self._clips = clips
        self._is_flagged = is_flagged
        self._hours = hours
        self._unweighted_sample = everyone.where(rows)
        self._weighted_sample = replace(everyone, weights=weights, used=rows & (weights > 0))

        self._event_sample = self._weighted_sample
        if clips.has_spans:
            is_usable = rows & (clips.span_weights > 0) & ~clips.lacks_a_set[rows].any()
            self._event_sample = replace(everyone, weights=clips.span_weights, used=is_usable)
            self._events = self._allowing_for_unseen(self._counted(clips.is_event, NATURAL_SETS))
            self._flagged_events = self._counted(is_flagged, NATURAL_SETS)
        else:
            self._events = self._counted(clips.is_event, NATURAL_SETS)
            self._flagged_events = self._counted(clips.is_event, ("S1",))

        is_candidate = clips.in_sets("S3", "S3_hard")
        self._all_events = self._unweighted(clips.is_event)
        self._s3_events = self._unweighted(clips.is_event & is_candidate)
        self._judged = self._weighted(clips.is_judged, NATURAL_SETS)
        self._all_judged = self._unweighted(clips.is_judged)
        self._s3_judged = self._unweighted(clips.is_judged & is_candidate)
        self._judged_alerts = self._weighted(clips.is_judged, ("S1",))
        self._judged_silence = self._weighted(clips.is_judged, ("S2",))

    def at_point(self, response: Response) -> dict[str, Planned]:
        """The estimands of one system at one operating point, by name."""
        warranted = self._clips.labels.warranted
        false_alarms = response.fired * (1 - warranted)
        true_alarms = response.fired * warranted
        return {
            "event_recall": self._events.mean(response.detected),
            "lead_time_mean": self._events.mean_time(response.lead),
            FLAGGED_RECALL: self._flagged_events.mean(response.detected),
            "event_recall_unweighted": self._all_events.mean(response.detected),
            "lead_time_mean_unweighted": self._all_events.mean_time(response.lead),
            "event_recall_s3": self._s3_events.mean(response.detected),
            "lead_time_mean_s3": self._s3_events.mean_time(response.lead),
            "false_alarms_per_hour": self._judged_alerts.an_hour(false_alarms, self._hours),
            "precision": self._judged_alerts.ratio(true_alarms, response.fired),
        }

    def median_lead(self, response: Response) -> Planned:
        return self._detected_by(response).median(response.lead)

    def median_lead_gap(self, first: Response, second: Response) -> Planned:
        """The difference of two medians, each over the events that both systems detect."""
        events = self._detected_by(first, second)
        return events.median(first.lead).minus(events.median(second.lead))

    def aurocs(self, scores: Floats) -> dict[str, Planned]:
        warranted = self._clips.labels.warranted
        return {
            "auroc": self._all_judged.auroc(scores, warranted),
            "auroc_weighted": self._judged.auroc(scores, warranted),
            "auroc_s3": self._s3_judged.auroc(scores, warranted),
        }

    def silent_warranted(self) -> Planned:
        return self._judged_silence.an_hour(self._clips.labels.warranted, self._hours)

    def flagged_share(self) -> Planned:
        return self._events.mean(self._is_flagged)

    def _detected_by(self, *responses: Response) -> Domain:
        rows = self._clips.is_event
        for response in responses:
            rows = rows & (response.detected > 0)
        return self._counted(rows, NATURAL_SETS)

    def _allowing_for_unseen(self, events: Domain) -> Domain:
        """Any span could have held an event that every system missed."""
        weights = self._event_sample.weights
        heaviest = weights[self._event_sample.used].max(initial=0)
        total = weights[events.sample.used].sum()
        return replace(events, unseen=unseen_ratio(float(heaviest), float(total)))

    def _unweighted(self, rows: Flags) -> Domain:
        return Domain(self._unweighted_sample.where(rows))

    def _weighted(self, rows: Flags, sets: tuple[str, ...]) -> Domain:
        return self._domain(self._weighted_sample.where(rows), sets)

    def _counted(self, rows: Flags, sets: tuple[str, ...]) -> Domain:
        """The events among these clips."""
        return self._domain(self._event_sample.where(rows & self._clips.is_counted_event), sets)

    def _domain(self, of_all_sets: Sample, sets: tuple[str, ...]) -> Domain:
        sample = of_all_sets.where(self._clips.in_sets(*sets))
        weights = sample.weights * sample.used
        s2_share = None
        if sets == NATURAL_SETS and weights.any():
            s2_weights = weights[self._clips.in_sets("S2")]
            s2_share = float(np.sum(s2_weights) / np.sum(weights))
        return Domain(sample, sets, s2_share)
