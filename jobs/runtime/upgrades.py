"""Recognises the runs that a store holds from another method version.

The method version is part of a run's id. So after an upgrade the same command is a new run, and the store
still holds the old one, published or not.
"""

from typing import Any

from pydantic import ValidationError

from jobs.runtime.job import Job, find_job
from jobs.runtime.runs import spec_key
from jobs.runtime.spec import Spec, digests_of
from services import VERSION
from services.records import CorruptRecordError, read_record
from services.store import Store


def stored_spec(store: Store, run: str) -> Spec | None:
    """The run's spec, or None if it is lost. Unlike `read_spec`, this never changes the store."""
    try:
        return read_record(store, spec_key(run), Spec)
    except CorruptRecordError:
        return None


def why_outdated(store: Store, run: str) -> str:
    """Why this release can never finish the run, and what to do. Empty if that is not so."""
    spec = stored_spec(store, run)
    if spec is None:
        return ""
    job = find_job(spec.job)
    if job is None or job.version <= spec.method_version:
        return ""
    return (
        f"The run began under method version {spec.method_version} of {spec.job}, and release {VERSION} "
        f"runs version {job.version}, so it cannot be finished.\n"
        "Submit the same command with this release. That is a new run, which reuses each finished shard "
        "whose work is unchanged."
    )


def changed_parameters(other: Spec, own: Spec) -> dict[str, str] | None:
    """The parameters that `other` has differently, for two runs of one job on the same input files.

    None if their files differ, or if this release cannot read both runs' parameters.
    """
    job = find_job(own.job)
    if job is None or digests_of(other) != digests_of(own):
        return None
    try:
        theirs = _in_todays_form(job, other)
        ours = _in_todays_form(job, own)
    except ValidationError:
        return None

    changed = {}
    for name, value in theirs.items():
        if value == ours.get(name):
            continue
        label = name.replace("_", " ")
        if isinstance(value, dict | list):
            changed[label] = "others"
        else:
            changed[label] = "none" if value is None else str(value)
    return changed


def _in_todays_form(job: Job[Any], spec: Spec) -> dict[str, Any]:
    """A parameter that was added later gets its default, which means what the earlier version did."""
    parameters = job.parameters.model_validate(spec.parameters)
    as_json: dict[str, Any] = parameters.model_dump(mode="json")
    return as_json
