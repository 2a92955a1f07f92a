"""Checks the form of what a bundle declares about the machines that made it.

A verifier cannot recompute these values, and so repeats them on the page that it compares. Free text in
one of them would let a forger add any sentence to a page that then passes.
"""

import re
from collections.abc import Iterator

from pydantic import JsonValue

from jobs.runtime.published import RUN_FILE, RunFile
from jobs.runtime.runs import is_run_id
from services.versions import is_version

_SOFTWARE = {"holdout-jobs", "python", "numpy", "pillow", "polars", "pyproj", "rasterio", "scipy", "shapely"}
_PLATFORM = re.compile(r"(Linux|Darwin|Windows|[A-Za-z]{1,9}BSD|SunOS|AIX|CYGWIN_NT[0-9.-]{1,16}) \w{0,12}")
_RASTERISERS = ("Pillow", "rasterio")
_SHARED_KIND = re.compile(r"(source )?[a-z]{1,12}")
_LIBRARY = re.compile(r"[A-Za-z][A-Za-z0-9]{0,19}([_-][A-Za-z0-9]{1,12}){0,2}")
_WORD = re.compile(r"[a-z]{1,12}|[0-9a-f]{64}")  # such as a device, or a hash
_JOB = re.compile(r"[a-z]{1,16}(-[a-z]{1,16}){0,2}")
_STAGE_COUNT = r"[a-z0-9-]{1,32} \d+"
_SHARDS_DONE = rf"shards done: (none|{_STAGE_COUNT}(, {_STAGE_COUNT})*)"
_OUTCOME = re.compile(rf"registered|published|(failed|cancelled|unfinished); {_SHARDS_DONE}")


def declared_faults(run_file: RunFile) -> Iterator[str]:
    yield from _environment_faults(run_file.environment)
    for name, libraries in run_file.remembered.items():
        if not _is_list_of_libraries(libraries):
            yield _fault(f"remembered.{name}", libraries, "a library and its version")
    for stage, results in run_file.recorded.items():
        yield from _recorded_faults(results, f"recorded.{stage}")
    for index, look in enumerate(run_file.history.earlier_looks):
        place = f"history.earlier_looks[{index}]"
        if not _JOB.fullmatch(look.job):
            yield _fault(f"{place}.job", look.job, "a job's name")
        if not is_run_id(look.id):
            yield _fault(f"{place}.id", look.id, "a hash")
        for kind in look.shared:
            if not _SHARED_KIND.fullmatch(kind):
                yield _fault(f"{place}.shared", kind, "a kind of item")
        if not _OUTCOME.fullmatch(look.outcome):
            yield _fault(f"{place}.outcome", look.outcome, "a run's outcome")


def _fault(place: str, text: str, kind: str) -> str:
    return f"{RUN_FILE}, {place}: is {text[:100]!r}, which is not {kind}."


def _environment_faults(environment: dict[str, str]) -> Iterator[str]:
    for name, text in environment.items():
        place = f"environment.{name[:100]}"
        if name == "platform":
            if not _PLATFORM.fullmatch(text):
                yield _fault(place, text, "a system and a processor")
        elif name not in _SOFTWARE:
            yield f"{RUN_FILE}, {place}: no release records this."
        elif not is_version(text):
            yield _fault(place, text, "a version")


def _is_list_of_libraries(text: str) -> bool:
    """Such as `Pillow 12.0.0, Pillow 13.0.0`, from workers that were not all alike."""
    names = set()
    for item in text.split(", "):
        library, with_gdal, gdal_version = item.partition(" with GDAL ")  # as rasterio is named
        if with_gdal and not is_version(gdal_version):
            return False
        name, _, version = library.partition(" ")
        if name not in _RASTERISERS or not is_version(version):
            return False
        names.add(name)
    return len(names) == 1


def _recorded_faults(value: JsonValue, place: str) -> Iterator[str]:
    """The results of stages that need a model hold numbers, hashes, devices and versions."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if not _LIBRARY.fullmatch(name):
                yield _fault(place, name, "the name of a field or a library")
            yield from _recorded_faults(inner, f"{place}.{name[:100]}")
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _recorded_faults(inner, f"{place}[{index}]")
    elif isinstance(value, str):
        is_word = _WORD.fullmatch(value) and ".package_versions." not in place
        if not (is_word or is_version(value)):
            yield _fault(place, value, "a version, a device or a hash")
