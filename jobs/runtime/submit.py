"""From a checked submission to a run in the store, and from there to its ending."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from jobs.runtime.ledger import Look, record_look
from jobs.runtime.local import LocalEngine
from jobs.runtime.progress import Watcher
from jobs.runtime.runs import Ending, Generation, is_published, now, record_spec
from jobs.runtime.spec import Spec
from jobs.runtime.submission import Submission
from services.blobs import Blobs
from services.settings import Settings
from services.store import Store

if TYPE_CHECKING:
    from jobs.runtime.cluster.dispatch import Cluster, Dispatcher

RESUBMISSIONS = 2


@contextmanager
def connect(settings: Settings, store: Store) -> Iterator["Cluster"]:
    from jobs.runtime.cluster.dispatch import Cluster  # a local run never pays for importing Celery

    with closing(Cluster(settings, store)) as cluster:
        cluster.broker.call(lambda client: client.ping())
        yield cluster


def _record(store: Store, spec: Spec, submission: Submission) -> Generation:
    store.require_conditional_writes()
    record_spec(store, spec)  # before the blobs, so that `gc` knows that they are wanted
    look = Look(
        kind="run",
        id=spec.id,
        job=spec.job,
        time=now(),
        items=submission.items,
        conditions=submission.conditions,
    )
    record_look(store, look)
    paths = {each.sha256: submission.inputs.location(name) for name, each in spec.inputs.items()}
    with Blobs(store) as blobs:
        store.each(lambda digest: blobs.upload(digest, paths[digest]), paths)
    return Generation.open(store, spec)


def _hand_over(cluster: "Cluster", spec: Spec, submission: Submission) -> "Dispatcher":
    from jobs.runtime.cluster.dispatch import Dispatcher

    previous = Generation.latest(cluster.store, spec.id)
    if previous and cluster.store.exists(previous.active_key):
        Dispatcher(cluster, previous).reconcile()  # records an ending that a full store could not take
    dispatcher = Dispatcher(cluster, _record(cluster.store, spec, submission))
    dispatcher.start()
    return dispatcher


def detach(settings: Settings, store: Store, spec: Spec, submission: Submission) -> None:
    if not is_published(store, spec.id):
        with connect(settings, store) as cluster:
            _hand_over(cluster, spec, submission)


def run_to_end(
    settings: Settings, store: Store, spec: Spec, submission: Submission, workers: int, watch: Watcher
) -> Ending:
    def submit_once() -> Ending:
        if not settings.broker:
            if settings.signing_key:
                from services.bundles.signature import load_signer

                load_signer(settings.signing_key)  # find a bad key now, and not after all the work
            return LocalEngine(_record(store, spec, submission), settings, workers, watch).run()
        from jobs.runtime.cluster.waiting import wait_for

        with connect(settings, store) as cluster:
            return wait_for(_hand_over(cluster, spec, submission), watch)

    ending = submit_once()
    for _ in range(RESUBMISSIONS):
        if ending.resubmit:
            ending = submit_once()
    return ending
