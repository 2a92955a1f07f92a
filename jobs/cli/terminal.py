"""Talking to the user. Results go to standard output; progress, hints and errors to standard error."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from jobs.formats.documents import dump_json
from services.logging import redact

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def _program() -> str:
    """How to start this program from the user's shell. Never bare `jobs`, which is a shell builtin."""
    installed = Path(sys.executable).with_name("holdout-jobs")
    on_path = shutil.which("holdout-jobs")
    if on_path and (not installed.exists() or installed.samefile(on_path)):
        return "holdout-jobs"
    if not installed.exists():
        return f"{shlex.quote(sys.executable)} -m jobs"
    return shlex.quote(os.path.relpath(installed) if installed.is_relative_to(Path.cwd()) else str(installed))


def printable(text: str) -> str:
    """Users' text without terminal escapes, and our hints in a form that works as pasted."""
    text = _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], redact(text))
    text = re.sub(r"(?m)(`|^ *)holdout-jobs ", lambda match: f"{match[1]}{_program()} ", text)
    return text.replace("python -m worker ", f"{shlex.quote(sys.executable)} -m worker ")


def show(text: str = "") -> None:
    print(printable(text), flush=True)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def say_error(message: str) -> None:
    first, *rest = message.splitlines() or [""]
    say("\n".join([f"error: {first}", *(f"       {line}" for line in rest)]))


def show_bytes(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def show_json(value: object) -> None:
    show_bytes(dump_json(value))


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(Text(printable(column)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)
