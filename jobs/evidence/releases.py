"""Decides whether this release can recompute a bundle, and whether its claim to a release can be true."""

from typing import Any

from jobs.evidence.earlier import EarlierMethod
from jobs.evidence.methods import EARLIER_RELEASES
from jobs.evidence.verdict import CannotCheckError
from jobs.runtime.job import Job, find_job
from jobs.runtime.published import RUN_FILE, RunFile
from services import VERSION
from services.errors import MismatchError


def job_to_recompute(run_file: RunFile) -> Job[Any]:
    spec = run_file.spec
    job = find_job(spec.job)
    if job is None or not 1 <= spec.method_version <= job.version:
        raise _lacks(f"method version {spec.method_version} of {spec.job}", run_file)
    if run_file.edition > 1:
        raise _lacks(f"edition {run_file.edition} of the report's wording", run_file)
    _check_release(job, run_file)
    if run_file.release == VERSION:
        _check_stages(job, run_file)
    else:
        _check_parameters(run_file)
    return job


def _lacks(what: str, run_file: RunFile) -> CannotCheckError:
    return CannotCheckError(
        f"Release {VERSION} does not have {what}. Use the release that made the bundle, {run_file.release}."
    )


def _check_release(job: Job[Any], run_file: RunFile) -> None:
    """An earlier release's page is not compared, so a forger would like to claim one."""
    release = run_file.release
    if release is None:
        raise MismatchError(f"{RUN_FILE}, environment: does not name the release, which every release does.")
    if release == VERSION:
        written: int | None = job.version
    elif release in EARLIER_RELEASES:
        written = EARLIER_RELEASES[release].get(job.name)
    else:
        raise CannotCheckError(
            f"The bundle says that release {release[:40]!r} made it, and release {VERSION} knows no such "
            "release. If it is a later one, upgrade holdout-jobs."
        )
    if written != run_file.spec.method_version:
        raise MismatchError(
            f"{RUN_FILE}, environment.holdout-jobs: is {release}, but that release never wrote "
            f"method version {run_file.spec.method_version} of {job.name}."
        )


def _check_parameters(run_file: RunFile) -> None:
    """A later option could drop rows or pixels, and the earlier files have no field that would say so."""
    spec = run_file.spec
    earlier = EarlierMethod(spec.job, spec.method_version)
    faults = []
    for path in earlier.later_parameters(spec.parameters):
        faults.append(f"{RUN_FILE}, spec.parameters.{path}: release {run_file.release} never wrote this.")
    if faults:
        raise MismatchError("\n".join(faults))


def _check_stages(job: Job[Any], run_file: RunFile) -> None:
    """Two builds may share a release's name. That is no fault of the bundle."""
    versions = {stage.name: stage.version for stage in job.stages}
    for stage in run_file.stages:
        if versions.get(stage.name) != stage.version:
            raise _lacks(f"method version {stage.version} of the stage {stage.name}", run_file)
