"""The stage that finds the threshold of each operating point, with a shard for each system and regime."""

from pydantic import BaseModel

from jobs.runtime import Stage
from jobs.warning_study.protocol.study import Point
from jobs.warning_study.streams.alerting import Thresholds
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.traces import Traces
from services.blobs import Blobs


class ToFit(BaseModel, frozen=True):
    traces: Traces
    points: list[Point]
    iterations: int


class Fitted(BaseModel, frozen=True):
    thresholds: list[float]  # in the order of the points


def fit(shard: ToFit, blobs: Blobs) -> Fitted:
    traces = shard.traces.read(blobs)
    thresholds = []
    for point in shard.points:
        trace = traces[point.split]
        thresholds.append(trace.threshold_for(point.rate, shard.iterations))
    return Fitted(thresholds=thresholds)


FIT = Stage(
    name="fit-thresholds",
    version=1,
    arguments=ToFit,
    result=Fitted,
    compute=fit,
    label=lambda shard: shard.traces.label,
)


def fit_thresholds(exposure: Exposure) -> Thresholds:
    study = exposure.study
    shards = []
    for system, regime in exposure.cases:
        traces = exposure.traces(system, regime)
        shards.append(ToFit(traces=traces, points=study.points, iterations=study.alerts.iterations))
    results = exposure.run.map(FIT, shards)

    thresholds: dict[str, dict[str, dict[str, float]]] = {}
    for (system, regime), fitted in zip(exposure.cases, results, strict=True):
        by_point = dict(zip(study.point_names, fitted.thresholds, strict=True))
        thresholds.setdefault(system, {})[regime] = by_point
    return thresholds
