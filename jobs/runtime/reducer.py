"""The reducer: it takes a run as far as its results allow, and then publishes all or nothing.

It keeps no state of its own. Each call replays the job's plan from the start, with the shard results that
are in the store. So any process can take over from one that died.
"""

import platform
from collections.abc import Callable, Container
from importlib import metadata
from pathlib import Path
from typing import Any

from jobs.runtime.bundle_files import copied_files, write_bundle
from jobs.runtime.gathering import Gatherings
from jobs.runtime.generations import REDUCER_KEY, REDUCER_LABEL, Attempt, Generation
from jobs.runtime.history import read_history
from jobs.runtime.job import Job, Report, UnsuitableWorkerError, find_job
from jobs.runtime.published import RunFile
from jobs.runtime.replay import StoredRun, Work
from jobs.runtime.runs import Commit, Ending, ResubmitError, commit_key, read_spec
from jobs.runtime.spec import Spec
from services import VERSION
from services.blobs import Blobs, LostBlobError
from services.bundles.folder import seal_folder
from services.bundles.stored import StoredBundle
from services.bundles.sums import SIGNATURE
from services.digests import digest_file
from services.records import create_record
from services.scratch import scratch_folder
from services.settings import Settings
from services.versions import plain_version

# Their versions go into `run.json`, because they can change a result's bytes.
_LIBRARIES = ("numpy", "pillow", "polars", "pyproj", "rasterio", "scipy", "shapely")


def reduce(
    generation: Generation,
    settings: Settings,
    compute: Callable[[Work], None],
    *,
    audit: bool,
    is_replayed: bool = False,
) -> Ending:
    """Replay the plan, calling `compute` for what is missing, and publish its report.

    With `audit`, every blob behind a result is hashed first. That is slow, so it waits until one is lost.
    `is_replayed` says that `compute` leaves the plan, so that this is called again after each stage.
    """
    store = generation.store
    spec = read_spec(store, generation.run)
    job = job_for(spec)
    max_attempts = settings.max_attempts
    while True:
        gatherings = Gatherings(generation) if is_replayed else None
        with Blobs(store) as blobs:
            run = StoredRun(
                generation,
                spec,
                blobs,
                compute,
                max_attempts=max_attempts,
                audit=audit,
                gatherings=gatherings,
            )
            try:
                if audit:
                    _check_inputs(run)
                report = job.report(run)
                copies = copied_files(spec, report)
                _check_inputs(run, but=set(copies.values()))  # those are hashed as they are copied
                ending = generation.ending() or _publish(run, report, copies, settings)
                if gatherings:
                    gatherings.clear()
                return ending
            except LostBlobError as error:
                attempt = Attempt(shard=REDUCER_LABEL, error=str(error))
                generation.count_attempt(REDUCER_KEY, attempt, max_attempts)
                audit = True


def job_for(spec: Spec) -> Job[Any]:
    """The job that computes this spec. It must have the spec's very method version."""
    job = find_job(spec.job)
    if job and job.version == spec.method_version:
        return job
    has = f"version {job.version}" if job else "no such job"
    raise UnsuitableWorkerError(
        f"The run needs method version {spec.method_version} of {spec.job}; release {VERSION} has {has}."
    )


def _check_inputs(run: StoredRun, but: Container[str] = ()) -> None:
    """Hash the store's copy of each input, so that no bundle names an input that cannot be had."""
    name_by_digest = {}
    for name, file in run.spec.inputs.items():
        if file.sha256 not in but:
            name_by_digest[file.sha256] = name
    soundness = run.generation.store.each(run.is_sound, name_by_digest)
    for name, is_sound in zip(name_by_digest.values(), soundness, strict=True):
        if not is_sound:
            raise _lost_input(name)


def _lost_input(name: str) -> ResubmitError:
    return ResubmitError(
        f"{name}: the store's copy is missing or was corrupt. Submit again, which uploads it."
    )


def _publish(run: StoredRun, report: Report, copies: dict[str, str], settings: Settings) -> Ending:
    """Upload the bundle, and then create the commit that names it. Until then, nothing is published."""
    generation = run.generation
    store = generation.store
    store.require_conditional_writes()
    try:
        commit = _upload_bundle(run, report, copies, settings.signing_key)
    except LostBlobError as lost:
        for name, file in run.spec.inputs.items():
            if file.sha256 == lost.digest:
                raise _lost_input(name) from None
        raise
    except OSError:
        if ending := generation.ending():  # another reducer has won, so `gc` was free to take these files
            return ending
        raise
    if ending := generation.ending():  # it was cancelled meanwhile, or another reducer was quicker
        return ending

    # Whoever loses this race adopts the winner's bundle, and `gc` removes the loser's files.
    create_record(store, commit_key(generation.run), commit)
    ending = generation.ending()
    if ending is None:
        raise OSError(f"The store {store.url} did not keep the commit object.")
    return ending


def _upload_bundle(
    run: StoredRun, report: Report, copies: dict[str, str], signing_key: Path | None
) -> Commit:
    """Write, seal, sign and upload the bundle. Return the commit that would publish it."""
    run_file = _run_file(run, report)
    with scratch_folder("bundle") as folder:
        in_blobs = write_bundle(folder, run, report, copies, run_file)
        bundle_id = seal_folder(folder, in_blobs)
        signature = None
        if signing_key:
            signature = _sign(folder, bundle_id, run.spec.id, signing_key)
        bundle = StoredBundle(run.generation.store, bundle_id)
        bundle.upload(folder, in_blobs)
    return Commit(bundle=bundle_id, signature=signature)


def _sign(folder: Path, bundle_id: str, run_id: str, signing_key: Path) -> str:
    """Add the signature's file to a sealed bundle, and return that file's digest."""
    from services.bundles.signature import sign  # its libraries are slow to import

    path = folder / SIGNATURE
    path.write_bytes(sign(bundle_id, run_id, signing_key))
    return digest_file(path)


def _run_file(run: StoredRun, report: Report) -> RunFile:
    generation = run.generation
    return RunFile(
        run=run.spec.id,
        spec=run.spec,
        main=report.main,
        summary=report.summary,
        unmet_gates=list(report.unmet_gates),
        unmet_gate_codes=report.unmet_gate_codes,
        submitted=generation.started(),
        published=generation.store.now(),
        environment=_environment(),
        stages=run.timings,
        recorded=run.recorded,
        remembered=run.remembered,
        history=read_history(generation.store, generation.run),
    )


def _environment() -> dict[str, str]:
    environment = {
        "holdout-jobs": VERSION,
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
    }
    for library in _LIBRARIES:
        environment[library] = plain_version(metadata.version(library))
    return environment
