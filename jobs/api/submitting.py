"""`jobs.submit`: runs a job from Python."""

import sys
from pathlib import Path
from typing import Any, Literal

from jobs.api.config import read_config
from jobs.api.options import Typed, key_of, keyword_of
from jobs.api.order import options_by_key, parse_order
from jobs.api.places import PathLike, as_path, settings_with
from jobs.api.result import Result
from jobs.api.running import run_order
from jobs.formats.documents import nearest
from jobs.registry import JOBS
from jobs.runtime import Job
from jobs.runtime.job import find_job
from services.errors import InputError, Problems
from services.logging import redact
from services.signals import leaving_nothing_behind

# The keywords of `submit` that are not options of the command.
_OWN_KEYWORDS = ["config", "store", "broker", "verbose"]


def submit(
    job: str,
    *,
    out: PathLike | None = None,
    workers: int | None = None,
    dry_run: bool | None = None,
    detach: bool | None = None,
    config: PathLike | Literal[False] | None = None,
    store: PathLike | None = None,
    broker: str | Literal[False] | None = None,
    verbose: bool = False,
    **options: object,
) -> Result:
    """Run a job and publish its report, as `holdout-jobs submit` does, and with the same run id.

    The same call again resumes the run, or returns its result. An option that is None counts as not given.

    Args:
        job: Such as "bootstrap" or "positive-holdout".
        out: A new folder for a copy of the bundle.
        workers: Processes in the local pool. Default: one a core.
        dry_run: Only check the inputs, and find what is cached and what would run.
        detach: Hand the run to the workers, and return at once. Needs a broker.
        config: The file that supplies the options that are not given. Default: ./jobs.toml. False: none.
        store: A directory or `s3://bucket/prefix`. Default: JOBS_STORE, or else `.jobs`.
        broker: A `redis://` URL, or False for the local pool. Default: JOBS_BROKER.
        verbose: Show progress on standard error.
        options: The job's flags and positional arguments by name, with `_` for `-`, as
            `holdout-jobs submit JOB --help` lists them. A flag that can be repeated takes one value or a
            list, and one of the form NAME=VALUE also takes a dict.

    Raises:
        InputError: An option or an input is wrong. Nothing was published.
        MismatchError: Bytes differ from what was pinned.
        GateError: An evidence gate was not met, and the job publishes no report in that case.
        UnreachableError: The store or the broker does not answer.
        JobsError: The run failed or was cancelled. It is the base of all the others.
    """
    found = _find(job)
    options |= {"out": out, "workers": workers, "dry_run": dry_run, "detach": detach}
    given = _as_typed(found, options)
    order = parse_order(found, _from_file(config, found) | given)
    settings = settings_with(store, broker)
    with leaving_nothing_behind():
        outcome = run_order(order, settings, _say if verbose else None)
    return outcome.result


def _find(name: object) -> Job[Any]:
    job = find_job(name) if isinstance(name, str) else None
    if job is None:
        known = ", ".join(JOBS)
        raise InputError(f"There is no job {name!r}.{nearest(str(name), JOBS)} There are: {known}.")
    return job


def _from_file(config: PathLike | Literal[False] | None, job: Job[Any]) -> Typed:
    if config is False:
        return {}
    path = None if config is None else as_path("config", config)
    return read_config(path, job)


def _as_typed(job: Job[Any], keywords: dict[str, object]) -> Typed:
    options = options_by_key(job)
    known = [keyword_of(key) for key in options] + _OWN_KEYWORDS
    typed: Typed = {}
    problems = Problems()
    for keyword, value in keywords.items():
        with problems.collect():
            option = options.get(key_of(keyword))
            if option is None:
                raise InputError(f"{job.name} has no option {keyword!r}.{nearest(keyword, known)}")
            if value is None:
                continue
            if option.parameter in typed:
                raise InputError(f"{keyword}: is given twice, in two spellings.")
            try:
                typed[option.parameter] = option.as_typed(value, Path())
            except ValueError as error:
                raise InputError(f"{keyword}: {error}.") from None
    problems.raise_any()
    return typed


def _say(text: str) -> None:
    print(redact(text), file=sys.stderr, flush=True)
