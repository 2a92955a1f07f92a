"""Lists the settings and the input files in which two bundles differ."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel

from jobs.formats.documents import load_json, load_toml
from jobs.paper.opening import OpenBundle
from jobs.runtime.changes import differences as changes
from jobs.runtime.job import find_job
from jobs.runtime.spec import digests_of
from services.errors import InputError

# The inputs that are themselves lists of settings, by the ends of their names.
_DOCUMENTS = {"protocol.json": load_json, "study.toml": load_toml}


class Difference(BaseModel, frozen=True):
    """A file's values are its SHA-256. None means that the bundle lacks the thing."""

    kind: Literal["setting", "file", "software"]
    name: str
    a: str | None
    b: str | None


def differences_between(a: OpenBundle, b: OpenBundle) -> list[Difference]:
    settings = changes.between_settings(_settings(a), _settings(b))
    software = changes.between_values("library", _software(a), _software(b))
    found = []
    for each in settings:
        found.append(Difference(kind="setting", name=each.name, a=each.earlier, b=each.now))
    found += _of_files(a, b)
    for each in software:
        found.append(Difference(kind="software", name=each.name, a=each.earlier, b=each.now))
    return found


def _of_files(a: OpenBundle, b: OpenBundle) -> list[Difference]:
    of_a = digests_of(a.run_file.spec)
    of_b = digests_of(b.run_file.spec)
    # Two jobs have their own names for one file, as a freeze's `protocol.json` is its evaluation's too.
    is_one_job = a.run_file.spec.job == b.run_file.spec.job
    in_both = set() if is_one_job else set(of_a.values()) & set(of_b.values())
    found = []
    for each in changes.between_values("file", of_a, of_b):
        if not {each.earlier, each.now} <= in_both | {None}:
            found.append(Difference(kind="file", name=each.name, a=each.earlier, b=each.now))
    return sorted(found, key=lambda difference: (difference.name.count("/"), difference.name))


def _software(bundle: OpenBundle) -> dict[str, str]:
    spec = bundle.run_file.spec
    return {"job": spec.job, "method version": str(spec.method_version), **bundle.run_file.environment}


def _settings(bundle: OpenBundle) -> dict[str, Any]:
    spec = bundle.run_file.spec
    job = find_job(spec.job)
    parameters = changes.parameters_of(job, spec) if job else spec.parameters
    settings = _with_named_lists(parameters)
    for title, load in _DOCUMENTS.items():
        # The topmost is the run's own. One further down may be a snapshot's record of its acquisition.
        names = [name for name in spec.inputs if name.rpartition("/")[2] == title]
        if not names:
            continue
        digest = spec.inputs[min(names, key=lambda name: name.count("/"))].sha256
        if digest not in bundle.names_by_digest:
            continue
        try:
            settings[title.partition(".")[0]] = load(bundle.read(bundle.names_by_digest[digest]), title)
        except InputError:  # it is still listed among the files, if it differs
            continue
    return settings


def _with_named_lists(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A spec keeps things in order as a list of `[name, thing]`. Each of those is compared by itself."""
    named = {}
    for key, value in settings.items():
        if isinstance(value, list) and value and all(map(_is_named, value)):
            value = dict(value)
        named[key] = _with_named_lists(value) if isinstance(value, dict) else value
    return named


def _is_named(item: object) -> bool:
    return isinstance(item, list) and [type(part) for part in item] == [str, dict]
