"""Turns a job's report into the files of its bundle. The reducer writes them, and a verifier expects them."""

import unicodedata
from pathlib import Path

from jobs.formats.documents import dump_json
from jobs.reports.page import render_page
from jobs.runtime.job import Report, Run
from jobs.runtime.published import PAGE_FILE, RUN_FILE, RunFile
from jobs.runtime.spec import Spec
from services import VERSION
from services.bundles.folder import list_folder
from services.bundles.sums import SIGNATURE, SUMS
from services.digests import digest_bytes
from services.errors import InputError
from services.names import is_relative_path
from services.system import require_file_name

INPUTS_FOLDER = "inputs"
CARRIED_FILE_BYTES = 32 << 20
CARRIED_TOTAL_BYTES = 256 << 20

# The runtime writes these itself.
_RESERVED_NAMES = (SUMS, SIGNATURE, RUN_FILE, PAGE_FILE)


def write_bundle(
    folder: Path, run: Run, report: Report, copies: dict[str, str], run_file: RunFile
) -> dict[str, str]:
    """Return those of `copies` that were not written, since they can go from blob to bundle in the store."""
    for name, data in report.files.items():
        path = _make_room(folder, name)
        path.write_bytes(data)

    # Only a disk can say whether it keeps two such names apart.
    in_blobs = dict(copies)
    written = list(report.files)
    if _differ_only_in_case([*report.files, *copies, *_RESERVED_NAMES]):
        for name, digest in copies.items():
            run.blobs.copy(digest, _make_room(folder, name))
        written += copies
        in_blobs = {}
    for name in in_blobs:
        _check_name(name)

    _require_names_kept(folder, written)
    page = page_of(report, run_file)
    (folder / PAGE_FILE).write_bytes(page)
    (folder / RUN_FILE).write_bytes(dump_json(run_file))
    return in_blobs


def _differ_only_in_case(names: list[str]) -> bool:
    """Whether two of the files, or of the folders above them, do. Composed letters count as a case."""
    paths = set(names)
    for name in names:
        while name := name.rpartition("/")[0]:
            paths.add(name)
    folded = {unicodedata.normalize("NFD", path.casefold()) for path in paths}
    return len(folded) < len(paths) or len(set(names)) < len(names)


def copied_files(spec: Spec, report: Report) -> dict[str, str]:
    """The digest of each file that is a copy of a blob: the report's own, and the carried inputs."""
    present = set(report.blob_files.values())
    for data in report.files.values():
        present.add(digest_bytes(data))
    carried = _carried_inputs(spec, present)
    return {**report.blob_files, **carried}


def page_of(report: Report, run_file: RunFile, *, fresh_for: str | None = None) -> bytes:
    """Render the report's page.

    A verifier that makes a fresh page gives the bundle's id as `fresh_for`. The page then says so at its top.
    """
    context = {
        **report.context,
        "answer": report.answer,
        "run": run_file,
        "fresh_for": fresh_for,
        "this_release": VERSION,
    }
    return render_page(report.template, context).encode()


def _carried_inputs(spec: Spec, present: set[str]) -> dict[str, str]:
    """The inputs to copy into the bundle: smallest first, as far as the limits allow.

    `present` has the digests of the files that the bundle holds already.
    """

    def size_then_name(name: str) -> tuple[int, str]:
        return spec.inputs[name].size, name

    carried = {}
    room = CARRIED_TOTAL_BYTES
    for name in sorted(spec.inputs, key=size_then_name):
        file = spec.inputs[name]
        if not file.carried or file.sha256 in present:
            continue
        if file.size > min(room, CARRIED_FILE_BYTES):
            continue
        carried[f"{INPUTS_FOLDER}/{name}"] = file.sha256
        room -= file.size
    return carried


def _check_name(name: str) -> None:
    if not is_relative_path(name) or name in _RESERVED_NAMES:
        raise ValueError(f"A job may not write {name!r}")
    require_file_name(name)


def _make_room(folder: Path, name: str) -> Path:
    """Check a name that a job chose, create the folders above it, and return its path."""
    _check_name(name)
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _require_names_kept(folder: Path, names: list[str]) -> None:
    """A disk that ignores letter case writes `A.csv` over `a.csv` in silence. That must not be sealed."""
    written = list_folder(folder)
    for name in names:
        if name not in written:
            raise InputError(
                f"The bundle needs a file called {name}, and this machine's disk does not keep that name. "
                "Another may differ from it only in letter case. Rename what the file is named after."
            )
