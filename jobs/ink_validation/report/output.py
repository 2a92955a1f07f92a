"""What the submitter gets beside the bundle: `--out FILE.json` and `--format`."""

import json
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Literal

from jobs.formats.documents import dump_json
from jobs.ink_validation.spec import control_input
from jobs.runtime import Submission
from jobs.runtime.published import Published
from services.errors import InputError, JobsError

Format = Literal["text", "json", "github"]

GITHUB_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})


def arrange_output(submission: Submission, output_format: Format, paths: dict[str, str]) -> None:
    """`paths` gives each input's path as it was typed."""
    if submission.as_json and output_format == "github":
        raise InputError("--json and --format github both claim standard output. Choose one.")
    submission.as_json = submission.as_json or output_format == "json"
    target = None
    if submission.out and submission.out.suffix.lower() == ".json":
        target = submission.out
        submission.out = None  # no bundle is copied
        _check_target(target, paths)

    def present(published: Published) -> bytes:
        report = _with_paths(published.main_report(), paths)
        if target:
            _replace(target, report)
        if submission.as_json:
            return report
        lines = published.run_file.summary.lines
        if output_format == "github":
            lines = _annotations(lines, published.run_file.unmet_gates)
        return "\n".join([*lines, ""]).encode()

    if target or submission.as_json or output_format == "github":
        submission.present = present


def _check_target(target: Path, paths: dict[str, str]) -> None:
    if target.exists() and not target.is_file():
        raise InputError(f"{target}: is not a regular file, so the report cannot replace it. Choose another.")
    for path in paths.values():
        if target.resolve() == Path(path).expanduser().resolve():
            raise InputError(f"{target}: is one of the inputs. Choose another --out.")
    folder = next(parent for parent in target.absolute().parents if parent.exists())
    if not folder.is_dir():
        raise InputError(f"{target}: {folder} is not a folder. Choose another --out.")


def _with_paths(published: bytes, paths: dict[str, str]) -> bytes:
    report = json.loads(published)
    entries = dict(report["inputs"])
    for name, entry in report["inputs"]["controls"].items():
        entries[control_input(name)] = entry
    for name, path in paths.items():
        # A file's name need not be valid UTF-8, and JSON must be.
        entries[name]["path"] = path.encode(errors="backslashreplace").decode()
    return dump_json(report)


def _replace(target: Path, report: bytes) -> None:
    """A reader sees the earlier report or the new one, never a part."""
    final = target.resolve()
    staged = final.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        staged.write_bytes(report)
        staged.replace(final)
    except OSError as error:
        with suppress(OSError):
            staged.unlink()
        raise JobsError(
            f"{target}: cannot be written: {error.strerror}. The run is published, so the same command "
            "with another --out computes nothing."
        ) from error


def _annotations(lines: list[str], reasons: list[str]) -> list[str]:
    """Workflow commands for GitHub Actions. Escaping keeps a user's text from starting one of its own."""
    annotations = [_annotation("notice", "\n".join(lines))]
    for reason in reasons:
        annotations.append(_annotation("error", reason))
    return annotations


def _annotation(level: str, text: str) -> str:
    return f"::{level} title=Ink validation::{text.translate(GITHUB_ESCAPES)}"
