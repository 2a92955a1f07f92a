"""Prometheus metrics. They are read from the store and the broker at each scrape, so none is ever lost."""

import threading
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from jobs.evidence.checks import Check, read_checks, standing
from jobs.runtime.cluster.dispatch import Cluster, Dispatcher
from jobs.runtime.cluster.waiting import why_stalled
from jobs.runtime.spec import short
from jobs.runtime.survey import Row, survey
from services.broker import QUEUES
from services.errors import JobsError
from services.logging import log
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
    broker = cluster.broker
    depths = {queue: broker.depth(queue) for queue in QUEUES}
    slots = {queue: broker.slots(queue) for queue in QUEUES}
    yield _gauges("jobs_queue_depth", "Messages waiting.", "queue", depths)
    yield _gauges("jobs_worker_processes", "Live worker processes.", "queue", slots)


def _of_runs(cluster: Cluster) -> Iterator[GaugeMetricFamily]:
    stalled = {}
    left = {}
    for generation in cluster.active():
        run = short(generation.run)
        glance = Dispatcher(cluster, generation).board.glance()
        stalled[run] = 1 if why_stalled(cluster.broker, glance) else 0
        left[run] = glance.total - glance.done
    yield _gauges(
        "jobs_run_stalled", "1 if an unfinished run has no worker that will take it.", "run", stalled
    )
    yield _gauges("jobs_run_shards_left", "Unfinished shards in a run's current stage.", "run", left)


def _of_store(cluster: Cluster) -> Iterator[GaugeMetricFamily]:
    store = cluster.store
    rows = survey(store)
    now = store.now()
    yield from _of_failures(rows, since=now - RECENT)
    yield _gauge("jobs_quarantined_objects", "Corrupt objects that were set aside.", store.count_set_aside())
    two_intervals = timedelta(seconds=2 * cluster.settings.verify_seconds)
    yield from _of_bundles(rows, read_checks(store), overdue_before=now - two_intervals)


def _of_failures(rows: dict[str, Row], since: datetime) -> Iterator[GaugeMetricFamily]:
    attempts = 0
    failures = 0
    for row in rows.values():
        attempts += sum(time > since for time in row.failed_attempts)
        failures += sum(time > since for time in row.failures)
    yield _gauge("jobs_failed_shard_attempts", "In the last hour.", attempts)
    yield _gauge("jobs_failed_runs", "In the last hour.", failures)


def _of_bundles(
    rows: dict[str, Row], checks: dict[str, list[Check]], overdue_before: datetime
) -> Iterator[GaugeMetricFamily]:
    published = {run: row.published for run, row in rows.items() if row.published}
    outcomes = {"passed": 0, "failed": 0, "not-checked": 0}
    overdue = 0
    for run in published.keys() | checks.keys():
        own_checks = checks.get(run, [])
        last = standing(own_checks)
        outcomes[last.outcome if last else "not-checked"] += 1

        times = [check.time for check in own_checks if check.outcome != "not-checked"]
        last_seen = max(times, default=published.get(run))
        if last_seen and last_seen < overdue_before:
            overdue += 1
    yield _gauges("jobs_bundles", "Published bundles, by their verification.", "outcome", outcomes)
    yield _gauge("jobs_bundles_overdue", "Bundles that have gone unchecked for two intervals.", overdue)


class _Collector(Collector):
    def __init__(self, settings: Settings) -> None:
        # The shortest lease makes a request give up in seconds, so a scrape can report an outage.
        quick = settings.model_copy(update={"lease_seconds": 1})
        self._cluster = Cluster(quick, open_store(quick))
        self._one_at_a_time = threading.Lock()

    def _read(self, part: Callable[[Cluster], Iterator[GaugeMetricFamily]]) -> list[GaugeMetricFamily]:
        try:
            return list(part(self._cluster))
        except JobsError as error:
            log.warning("metrics_incomplete", error=str(error))
            return []

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._one_at_a_time:  # the first scrape of an old store builds its index, which takes long
            of_broker = self._read(_of_queues)
            of_store = self._read(_of_store)
            of_runs = self._read(_of_runs) if of_broker and of_store else []
        yield from of_broker + of_store + of_runs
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
