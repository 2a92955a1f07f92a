"""A published run: its `run.json`, and copies of its bundle."""

from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, JsonValue

from jobs.formats.documents import MAX_DOCUMENT_BYTES, load_json, validate
from jobs.runtime.job import Summary
from jobs.runtime.ledger import History
from jobs.runtime.spec import Spec
from services.blobs import Blobs, LostBlobError
from services.bundles.folder import check_folder
from services.bundles.stored import StoredBundle
from services.bundles.sums import Check
from services.digests import digest_file
from services.errors import InputError, MismatchError
from services.names import is_relative_path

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
    main: str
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
        if not (
            isinstance(document, dict) and isinstance(document.get("format"), int) and document["format"] > 1
        ):
            return validate(document, RunFile, RUN_FILE)
    except InputError as error:
        raise MismatchError(str(error)) from None
    raise InputError(
        f"{RUN_FILE}: the bundle has a later format than this release reads. Upgrade holdout-jobs."
    )


def read_run_file(folder: Path) -> RunFile:
    with (folder / RUN_FILE).open("rb") as stream:
        return parse_run_file(stream.read(min((folder / RUN_FILE).stat().st_size, MAX_DOCUMENT_BYTES) + 1))


def result_sums(check: Check) -> dict[str, str]:
    """The files that two bundles of one run have in common, given equal hardware and libraries."""
    return {name: digest for name, digest in check.sums.items() if name not in (RUN_FILE, PAGE_FILE)}


def check_destination(out: Path, run_id: str) -> Check | None:
    """Refuse a destination that holds something else. Return this run's bundle if it is there already."""
    is_free = not out.is_symlink() and not out.exists()
    if is_free or (out.is_dir() and not any(out.iterdir()) and not out.samefile(Path.cwd())):
        return None
    problem = "already exists and is not a bundle"
    if out.is_dir() and RUN_FILE in (check := check_folder(out)).sums:
        if check.faults:
            problem = f"holds a damaged bundle ({check.faults[0].removesuffix('.')})"
        elif read_run_file(out).run == run_id:
            return check
        else:
            problem = "holds the bundle of another run"
    raise InputError(f"{out}: {problem}. Nothing is ever replaced, so choose a new folder.")


class Published:
    def __init__(self, bundle: StoredBundle) -> None:
        self.bundle = bundle

    @cached_property
    def run_file(self) -> RunFile:
        return parse_run_file(self.bundle.read(RUN_FILE))

    def main_report(self) -> bytes:
        return self.bundle.read(self.run_file.main)

    def export(self, out: Path) -> str:
        """Make sure that `out` holds this run's bundle, and return the id of the one that it holds."""
        present = check_destination(out, self.run_file.run)
        if present is None:
            try:
                self.bundle.export(out.resolve())
                return self.bundle.id
            except InputError:
                present = check_destination(out, self.run_file.run)  # a twin submission may have been first
                if present is None:
                    raise
        if result_sums(present) != result_sums(Check(self.bundle.id, self.bundle.sums, [])):
            raise InputError(
                f"{out}: holds this run with results other than the store's. Choose a new folder."
            )
        return present.bundle or self.bundle.id

    def export_other_inputs(self, folder: Path) -> int:
        """Copy the inputs that the bundle does not carry, checkpoints included, and say how many."""
        carried = set(self.bundle.sums.values())
        others = {
            name: each.sha256
            for name, each in self.run_file.spec.inputs.items()
            if each.sha256 not in carried
        }
        with Blobs(self.bundle.store) as blobs:
            for name, digest in others.items():
                target = folder / name
                if not is_relative_path(name) or (target.exists() and digest_file(target) != digest):
                    raise InputError(
                        f"{target}: cannot be written without replacing something. Choose a new folder."
                    )
                partial = target.with_name(f".partial-{digest[:12]}")
                try:
                    blobs.copy(digest, partial)
                    partial.replace(target)
                except LostBlobError:
                    raise MismatchError(
                        f"The store has lost the input {name}, whose SHA-256 is {digest}."
                    ) from None
                finally:
                    partial.unlink(missing_ok=True)
        return len(others)
