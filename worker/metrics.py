"""Prometheus metrics. They are read from the store and the broker at each scrape, so none is ever lost."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import timedelta

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from jobs.evidence.checks import read_checks, standing
from jobs.runtime.cluster.dispatch import Cluster, Dispatcher
from jobs.runtime.cluster.waiting import why_stalled
from jobs.runtime.runs import Ending, now
from jobs.runtime.spec import short
from services.broker import QUEUES
from services.errors import JobsError
from services.logging import log
from services.records import read_or_set_aside
from services.settings import Settings
from services.store import open_store

RECENT = timedelta(hours=1)


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(name, meaning, value=value)


def _gauges(name: str, meaning: str, label: str, values: dict[str, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _of_queues(cluster: Cluster) -> Iterator[GaugeMetricFamily]:
    depths, slots = (
        {queue: read(queue) for queue in QUEUES} for read in (cluster.broker.depth, cluster.broker.slots)
    )
    yield _gauges("jobs_queue_depth", "Messages waiting.", "queue", depths)
    yield _gauges("jobs_worker_processes", "Live worker processes.", "queue", slots)


def _of_runs(cluster: Cluster) -> Iterator[GaugeMetricFamily]:
    glances = {short(each.run): Dispatcher(cluster, each).board.glance() for each in cluster.active()}
    stalled = {run: int(bool(why_stalled(cluster.broker, glance))) for run, glance in glances.items()}
    left = {run: glance.total - glance.done for run, glance in glances.items()}
    yield _gauges(
        "jobs_run_stalled", "1 if an unfinished run has no worker that will take it.", "run", stalled
    )
    yield _gauges("jobs_run_shards_left", "Unfinished shards in a run's current stage.", "run", left)


def _of_store(cluster: Cluster) -> Iterator[GaugeMetricFamily]:
    store, since = cluster.store, now() - RECENT
    recent = [entry.key for entry in store.entries("runs/") if entry.modified > since]
    endings = [read_or_set_aside(store, key, Ending) for key in recent if key.endswith("/end")]
    failed = sum(1 for ending in endings if ending and ending.state == "failed")
    yield _gauge(
        "jobs_failed_shard_attempts", "In the last hour.", sum("/attempts/" in key for key in recent)
    )
    yield _gauge("jobs_failed_runs", "In the last hour.", failed)
    yield _gauge(
        "jobs_quarantined_objects", "Corrupt objects that were set aside.", len(store.keys("quarantine/"))
    )

    checks = read_checks(store)
    seen = {entry.key.removeprefix("commits/"): entry.modified for entry in store.entries("commits/")}
    outcomes = Counter(dict.fromkeys(("passed", "failed", "not-checked"), 0))
    for run in {*seen, *checks}:
        last = standing(checks.get(run, []))
        outcomes[last.outcome if last else "not-checked"] += 1
        if times := [entry.time for entry in checks.get(run, []) if entry.outcome != "not-checked"]:
            seen[run] = max(times)
    overdue = now() - timedelta(seconds=2 * cluster.settings.verify_seconds)
    yield _gauges("jobs_bundles", "Published bundles, by their verification.", "outcome", outcomes)
    late = sum(time < overdue for time in seen.values())
    yield _gauge("jobs_bundles_overdue", "Bundles that have gone unchecked for two intervals.", late)


class _Collector(Collector):
    def __init__(self, settings: Settings) -> None:
        # The shortest lease makes a request give up in seconds, so a scrape can report an outage.
        quick = settings.model_copy(update={"lease_seconds": 1})
        self._cluster = Cluster(quick, open_store(quick))

    def _read(self, part: Callable[[Cluster], Iterator[GaugeMetricFamily]]) -> list[GaugeMetricFamily]:
        try:
            return list(part(self._cluster))
        except JobsError as error:
            log.warning("metrics_incomplete", error=str(error))
            return []

    def collect(self) -> Iterator[GaugeMetricFamily]:
        of_broker, of_store = self._read(_of_queues), self._read(_of_store)
        yield from (*of_broker, *of_store, *(self._read(_of_runs) if of_broker and of_store else ()))
        up = {"broker": int(bool(of_broker)), "store": int(bool(of_store))}
        yield _gauges("jobs_up", "1 if the service answers.", "service", up)


def serve_metrics(settings: Settings) -> None:
    registry = CollectorRegistry(auto_describe=False)
    registry.register(_Collector(settings))
    try:
        start_http_server(settings.metrics_port, settings.listen_address, registry)
    except OSError as error:
        raise JobsError(
            f"Metrics cannot be served on port {settings.metrics_port}: {error}. Set JOBS_METRICS_PORT."
        ) from error
