"""Reads a published bundle's `run.json`, and copies the bundle out of the store."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, JsonValue

from jobs.formats.documents import MAX_DOCUMENT_BYTES, load_json, validate
from jobs.runtime.job import Summary
from jobs.runtime.ledger import History
from jobs.runtime.runs import published_bundle
from jobs.runtime.spec import Spec, short
from services.blobs import Blobs, LostBlobError
from services.bundles.folder import check_folder
from services.bundles.stored import StoredBundle
from services.bundles.sums import Check
from services.digests import digest_file
from services.errors import InputError, MismatchError
from services.names import is_relative_path
from services.scratch import staging_folder
from services.store import Store

RUN_FILE = "run.json"
PAGE_FILE = "report.html"


class StageTiming(BaseModel, frozen=True):
    name: str
    version: int
    shards: int
    shard_seconds: float


class RunFile(BaseModel, frozen=True):
    """`run.json`. With the page, it is the only file of a bundle that depends on the run's history."""

    format: Literal[1] = 1
    edition: int = Field(default=1, ge=1)  # always 1; programs may read it
    run: str
    spec: Spec
    main: str  # the name of the main report's file
    summary: Summary
    unmet_gates: list[str]
    unmet_gate_codes: list[JsonValue] = []
    submitted: datetime
    published: datetime
    environment: dict[str, str]
    stages: list[StageTiming]
    recorded: dict[str, list[JsonValue]]  # the results of the stages that need a model
    remembered: dict[str, str]  # facts about the machine that the result files state
    history: History

    @property
    def release(self) -> str | None:
        """The release that says it wrote the bundle. The run's id does not cover this claim."""
        return self.environment.get("holdout-jobs")


def parse_run_file(data: bytes) -> RunFile:
    try:
        document = load_json(data, RUN_FILE)
        if not _has_later_format(document):
            return validate(document, RunFile, RUN_FILE)
    except InputError as error:
        # No user writes this file, so a fault in it is damage, and not bad input.
        raise MismatchError(str(error)) from None
    raise InputError(
        f"{RUN_FILE}: the bundle has a later format than this release reads. Upgrade holdout-jobs."
    )


def _has_later_format(document: object) -> bool:
    if not isinstance(document, dict):
        return False
    version = document.get("format")
    return isinstance(version, int) and version > 1


def read_run_file(folder: Path) -> RunFile:
    path = folder / RUN_FILE
    # One byte past the limit is enough for the parser to refuse the file.
    size = min(path.stat().st_size, MAX_DOCUMENT_BYTES) + 1
    with path.open("rb") as stream:
        return parse_run_file(stream.read(size))


def result_sums(sums: Mapping[str, str]) -> dict[str, str]:
    """The files that two bundles of one run have in common, given equal hardware and libraries."""
    results = dict(sums)
    results.pop(RUN_FILE, None)
    results.pop(PAGE_FILE, None)
    return results


def check_destination(out: Path, spec: Spec) -> Check | None:
    """Refuse a destination that holds something else. Return this run's bundle if it is there already."""
    if _is_free(out):
        return None
    check = check_folder(out) if out.is_dir() else None
    if check is None or RUN_FILE not in check.sums:
        raise _occupied(out, "already exists and is not a bundle")
    if check.faults:
        fault = check.faults[0].removesuffix(".")
        raise _occupied(out, f"holds a damaged bundle ({fault})")
    present = read_run_file(out)
    if present.run == spec.id:
        return check
    version = present.spec.method_version
    if present.spec.job == spec.job and version < spec.method_version:
        raise InputError(
            f"{out}: holds a bundle that an earlier release made, with method version {version} of "
            f"{spec.job}. This release has version {spec.method_version}, so the same command is a new run.\n"
            "Nothing is ever replaced, so choose a new folder. The earlier bundle still verifies."
        )
    raise _occupied(out, "holds the bundle of another run")


def _is_free(out: Path) -> bool:
    """Whether nothing is there, or only an empty folder that the bundle can replace."""
    if not out.is_symlink() and not out.exists():
        return True
    if not out.is_dir() or any(out.iterdir()):
        return False
    return not out.samefile(Path.cwd())


def _occupied(out: Path, problem: str) -> InputError:
    return InputError(f"{out}: {problem}. Nothing is ever replaced, so choose a new folder.")


class Published:
    """A bundle in the store."""

    def __init__(self, bundle: StoredBundle) -> None:
        self.bundle = bundle

    @cached_property
    def run_file(self) -> RunFile:
        return parse_run_file(self.bundle.read(RUN_FILE))

    def main_report(self) -> bytes:
        return self.bundle.read(self.run_file.main)

    def export(self, out: Path) -> str:
        """Make sure that `out` holds this run's bundle, and return the id of the one that it holds.

        That id differs from the store's if `out` was filled from another store.
        """
        bundle = self.bundle
        spec = self.run_file.spec
        present = check_destination(out, spec)
        if present is None:
            try:
                bundle.export(out.resolve())
                return bundle.id
            except InputError:
                # Another submission of the same run may have filled the folder meanwhile.
                present = check_destination(out, spec)
                if present is None:
                    raise
        if result_sums(present.sums) != result_sums(bundle.sums):
            raise InputError(
                f"{out}: holds this run with results other than the store's. Choose a new folder."
            )
        return present.bundle or bundle.id

    def export_other_inputs(self, folder: Path) -> int:
        """Copy the inputs that the bundle does not carry, checkpoints included, and say how many."""
        carried = set(self.bundle.sums.values())
        inputs = self.run_file.spec.inputs
        copied = 0
        with Blobs(self.bundle.store) as blobs:
            for name, file in inputs.items():
                if file.sha256 not in carried:
                    _export_input(blobs, name, file.sha256, folder)
                    copied += 1
        return copied


def _export_input(blobs: Blobs, name: str, digest: str, folder: Path) -> None:
    target = folder / name
    if not is_relative_path(name) or _holds_other_bytes(target, digest):
        raise InputError(f"{target}: cannot be written without replacing something. Choose a new folder.")
    try:
        with staging_folder(target) as staged:
            partial = staged / digest
            blobs.copy(digest, partial)
            partial.replace(target)
    except LostBlobError:
        raise MismatchError(f"The store has lost the input {name}, whose SHA-256 is {digest}.") from None


def _holds_other_bytes(path: Path, digest: str) -> bool:
    return path.exists() and digest_file(path) != digest


def require_published(store: Store, run: str) -> Published:
    bundle = published_bundle(store, run)
    if bundle is None:
        raise InputError(f"Run {short(run)} has no published bundle. See `holdout-jobs status {short(run)}`.")
    return Published(bundle)
