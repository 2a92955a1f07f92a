"""Reads `jobs.toml`, which has a table of options for each job. Its paths are relative to the file."""

from pathlib import Path
from typing import Any

from jobs.api.options import Typed, key_of
from jobs.api.order import options_by_key
from jobs.formats.documents import load_toml, nearest, read_document
from jobs.registry import JOBS
from jobs.runtime import Job
from services.errors import InputError, Problems

DEFAULT_FILE = Path("jobs.toml")


def read_config(given: Path | None, job: Job[Any]) -> Typed:
    """The job's options in the given file, or else in ./jobs.toml if there is one."""
    path = given or DEFAULT_FILE
    if not path.is_file():
        if given:
            raise InputError(f"{path}: no such file.")
        return {}
    tables = _read_tables(path, job.name)
    table = tables.get(job.name, {})

    options = options_by_key(job)
    place = f"{path}, [{job.name}]"
    typed: Typed = {}
    problems = Problems()
    for key, value in table.items():
        with problems.collect():
            option = options.get(key_of(key))
            if option is None:
                raise InputError(f"{place}: there is no option {key!r}.{nearest(key, options)}")
            if option.parameter == "trust_model":  # the file may have come with the model
                raise InputError(
                    f"{place}: a file cannot give your trust. Remove {key}, and type --trust-model."
                )
            if option.parameter in typed:
                raise InputError(f"{place}: {key!r} is given twice.")
            try:
                typed[option.parameter] = option.as_typed(value, path.parent)
            except ValueError as error:
                raise InputError(f"{place}, {key}: {error}.") from None
    problems.raise_any()
    return typed


def _read_tables(path: Path, job_name: str) -> dict[str, Any]:
    content = read_document(path)
    tables = load_toml(content, str(path))

    # A misspelt title would otherwise drop all of its options in silence.
    problems = Problems()
    for title, table in tables.items():
        with problems.collect():
            if not isinstance(table, dict):
                raise InputError(f"{path}: {title!r} must stand in a job's table, such as [{job_name}].")
            if title not in JOBS:
                raise InputError(f"{path}: there is no job {title!r}.{nearest(title, JOBS)}")
    problems.raise_any()
    return tables
