"""Records a checked submission in the store as a run, and starts it on the local pool or on the cluster."""

from contextlib import suppress
from typing import TYPE_CHECKING

from jobs.runtime.cluster import connect
from jobs.runtime.generations import Generation
from jobs.runtime.latest import note_submission
from jobs.runtime.ledger import Look, record_look
from jobs.runtime.local import LocalEngine
from jobs.runtime.progress import Watcher
from jobs.runtime.runs import Ending, is_published, now, record_spec
from jobs.runtime.spec import Spec
from jobs.runtime.submission import Submission
from jobs.runtime.survey import index_run
from services.blobs import Blobs
from services.errors import JobsError
from services.settings import Settings
from services.store import Store
from services.store.notices import wait_for_gc

# Celery is slow to import, so its modules are imported only where a broker is in use.
if TYPE_CHECKING:
    from jobs.runtime.cluster.dispatch import Cluster, Dispatcher

RESUBMISSIONS = 2


def detach(settings: Settings, store: Store, spec: Spec, submission: Submission) -> None:
    """Hand the run to the workers, and return without waiting for it."""
    if is_published(store, spec.id):
        return
    with connect(settings, store) as cluster:
        _hand_to_workers(cluster, spec, submission)


def run_to_end(
    settings: Settings,
    store: Store,
    spec: Spec,
    submission: Submission,
    *,
    workers: int,
    watch: Watcher,
    quiet: bool,
) -> Ending:
    """Start or resume the run, and wait until it is published, has failed or is cancelled.

    With `quiet`, the processes of the local pool write nothing to the terminal.
    """

    def submit_once() -> Ending:
        if settings.broker:
            return _run_on_cluster(settings, store, spec, submission, watch)
        _check_signing_key(settings)
        generation = _record(store, spec, submission)
        engine = LocalEngine(generation, settings, workers, watch, quiet=quiet)
        return engine.run()

    # Some failures, such as a corrupt input in the store, are mended by uploading again.
    ending = submit_once()
    for _ in range(RESUBMISSIONS):
        if not ending.resubmit:
            break
        ending = submit_once()
    with suppress(JobsError):  # the next survey adds the row instead
        index_run(store, spec.id)
    return ending


def _check_signing_key(settings: Settings) -> None:
    """Find a bad key now, and not after all the work."""
    if settings.signing_key:
        from services.bundles.signature import load_signer

        load_signer(settings.signing_key)


def _run_on_cluster(
    settings: Settings, store: Store, spec: Spec, submission: Submission, watch: Watcher
) -> Ending:
    from jobs.runtime.cluster.waiting import wait_for

    with connect(settings, store) as cluster:
        dispatcher = _hand_to_workers(cluster, spec, submission)
        return wait_for(dispatcher, watch)


def _hand_to_workers(cluster: "Cluster", spec: Spec, submission: Submission) -> "Dispatcher":
    from jobs.runtime.cluster.dispatch import Dispatcher

    store = cluster.store
    previous = Generation.latest(store, spec.id)
    if previous and previous.is_with_workers():
        # It may have ended while the store was too full to record that.
        Dispatcher(cluster, previous).reconcile()

    generation = _record(store, spec, submission)
    dispatcher = Dispatcher(cluster, generation)
    dispatcher.start()
    return dispatcher


def _record(store: Store, spec: Spec, submission: Submission) -> Generation:
    """Store the spec, the ledger's entry and the input files, and open a generation."""
    store.require_conditional_writes()
    record_spec(store, spec)  # before the blobs, so that `gc` knows that they are wanted
    look = Look(
        kind="run",
        id=spec.id,
        job=spec.job,
        time=now(),
        items=submission.items,
        conditions=submission.conditions,
        footprints=submission.footprints,
    )
    record_look(store, look)
    note_submission(store, spec.job, spec.id)
    wait_for_gc(store)

    paths = submission.inputs.paths_by_digest()
    with Blobs(store) as blobs:

        def upload(digest: str) -> None:
            blobs.upload(digest, paths[digest])

        store.each(upload, paths)
    return Generation.open(store, spec)
