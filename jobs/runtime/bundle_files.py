"""Which files a report's bundle has, for the reducer to write and for a verifier to expect."""

from pathlib import Path

from jobs.formats.documents import dump_json
from jobs.reports.page import render_page
from jobs.runtime.job import Report, Run
from jobs.runtime.published import PAGE_FILE, RUN_FILE, RunFile
from jobs.runtime.spec import Spec
from services import VERSION
from services.bundles.sums import SIGNATURE, SUMS
from services.digests import digest_bytes
from services.names import is_relative_path

INPUTS_FOLDER = "inputs"
CARRIED_FILE_BYTES = 32 << 20
CARRIED_TOTAL_BYTES = 256 << 20


def _carried_inputs(spec: Spec, present: set[str]) -> dict[str, str]:
    """The inputs that the bundle does not hold already, smallest first, as far as the limits allow."""
    carried = {}
    room = CARRIED_TOTAL_BYTES
    for name, each in sorted(spec.inputs.items(), key=lambda item: (item[1].size, item[0])):
        if each.carried and each.sha256 not in present and each.size <= min(room, CARRIED_FILE_BYTES):
            carried[f"{INPUTS_FOLDER}/{name}"] = each.sha256
            room -= each.size
    return carried


def _target(folder: Path, name: str) -> Path:
    if not is_relative_path(name) or name in (SUMS, SIGNATURE, RUN_FILE, PAGE_FILE):
        raise ValueError(f"A job may not write {name!r}")
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return folder / name


def copied_files(spec: Spec, report: Report) -> dict[str, str]:
    """The digest of each file that is a copy of a blob: the report's own, and the carried inputs."""
    present = {*map(digest_bytes, report.files.values()), *report.blob_files.values()}
    return {**report.blob_files, **_carried_inputs(spec, present)}


def page_of(report: Report, run_file: RunFile, *, fresh_for: str | None = None) -> bytes:
    """`fresh_for` is a bundle's id, where a verifier makes the page. The page then says so at its top."""
    context = {**report.context, "run": run_file, "fresh_for": fresh_for, "this_release": VERSION}
    return render_page(report.template, context).encode()


def write_bundle(folder: Path, run: Run, report: Report, run_file: RunFile) -> None:
    for name, data in report.files.items():
        _target(folder, name).write_bytes(data)
    for name, digest in copied_files(run.spec, report).items():
        run.blobs.copy(digest, _target(folder, name))
    (folder / PAGE_FILE).write_bytes(page_of(report, run_file))
    (folder / RUN_FILE).write_bytes(dump_json(run_file))
