"""The reducer: it takes a run as far as its results allow, and then publishes all or nothing."""

import platform
import tempfile
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

from jobs.runtime.bundle_files import write_bundle
from jobs.runtime.history import read_history
from jobs.runtime.job import Job, Report, UnsuitableWorkerError, find_job
from jobs.runtime.published import RunFile
from jobs.runtime.replay import StoredRun, Work
from jobs.runtime.runs import Attempt, Commit, Ending, Generation, ResubmitError, commit_key, now, read_spec
from jobs.runtime.spec import Spec
from services import VERSION
from services.blobs import Blobs, LostBlobError
from services.bundles.folder import seal_folder
from services.bundles.stored import StoredBundle
from services.bundles.sums import SIGNATURE
from services.digests import digest_file
from services.records import create_record
from services.settings import Settings

REDUCER_KEY = "reduce"
REDUCER_LABEL = "The reducer"

_LIBRARIES = ("numpy", "pillow", "polars", "pyproj", "rasterio", "scipy", "shapely")


def job_for(spec: Spec) -> Job[Any]:
    job = find_job(spec.job)
    if job is None or job.version != spec.method_version:
        has = f"version {job.version}" if job else "no such job"
        raise UnsuitableWorkerError(
            f"The run needs method version {spec.method_version} of {spec.job}; release {VERSION} has {has}."
        )
    return job


def reduce(
    generation: Generation, settings: Settings, compute: Callable[[Work], None], *, audit: bool
) -> Ending:
    """Replay the plan, calling `compute` for what is missing, and publish its report."""
    spec = read_spec(generation.store, generation.run)
    job = job_for(spec)
    while True:
        with Blobs(generation.store) as blobs:
            run = StoredRun(generation, spec, blobs, compute, max_attempts=settings.max_attempts, audit=audit)
            try:
                if audit:
                    _check_inputs(run)
                report = job.report(run)
                _check_inputs(run)
                return generation.ending() or _publish(run, report, settings)
            except LostBlobError as error:
                attempt = Attempt(shard=REDUCER_LABEL, error=str(error))
                generation.count_attempt(REDUCER_KEY, attempt, settings.max_attempts)
                audit = True


def _check_inputs(run: StoredRun) -> None:
    names = {each.sha256: name for name, each in run.spec.inputs.items()}
    for name, is_sound in zip(names.values(), run.generation.store.each(run.is_sound, names), strict=True):
        if not is_sound:
            raise ResubmitError(
                f"{name}: the store's copy is missing or was corrupt. Submit again, which uploads it."
            )


def _run_file(run: StoredRun, report: Report) -> RunFile:
    return RunFile(
        run=run.spec.id,
        spec=run.spec,
        main=report.main,
        summary=report.summary,
        unmet_gates=list(report.unmet_gates),
        unmet_gate_codes=report.unmet_gate_codes,
        submitted=run.generation.started(),
        published=now(),
        environment={
            "holdout-jobs": VERSION,
            "python": platform.python_version(),
            "platform": f"{platform.system()} {platform.machine()}",
            **{name: metadata.version(name) for name in _LIBRARIES},
        },
        stages=run.timings,
        recorded=run.recorded,
        remembered=run.remembered,
        history=read_history(run.generation.store, run.spec.id),
    )


def _publish(run: StoredRun, report: Report, settings: Settings) -> Ending:
    store = run.generation.store
    store.require_conditional_writes()
    run_file = _run_file(run, report)
    with tempfile.TemporaryDirectory(prefix="holdout-bundle-") as scratch:
        folder = Path(scratch)
        write_bundle(folder, run, report, run_file)
        bundle = StoredBundle(store, seal_folder(folder))
        signature = None
        if settings.signing_key:
            from services.bundles.signature import sign

            (folder / SIGNATURE).write_bytes(sign(bundle.id, run.spec.id, settings.signing_key))
            signature = digest_file(folder / SIGNATURE)
        bundle.upload(folder)
    if ending := run.generation.ending():
        return ending
    # Whoever loses this race adopts the winner's bundle, and `gc` removes the loser's files.
    create_record(store, commit_key(run.spec.id), Commit(bundle=bundle.id, signature=signature))
    ending = run.generation.ending()
    if ending is None:
        raise OSError(f"The store {store.url} did not keep the commit object.")
    return ending
