"""The sentences of release 0.1.0, which wrote no codes. The table beside this file never changes.

A sentence in one of its bundles is recognised by filling the table's template with the recomputed values.
That is exact, whereas reading rounded figures back out of a sentence would not be.
"""

import re
import string
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib import resources
from typing import Any

from jobs.notes.filling import fill
from jobs.notes.note import Note, Wording, from_code


@cache
def templates() -> dict[str, str]:
    table = resources.files("jobs.notes") / "first_release.toml"
    return tomllib.loads(table.read_text(encoding="utf-8"))


def sentence_of(coded: Mapping[str, Any]) -> str:
    """What release 0.1.0 wrote for a code and its values."""
    return str(from_code(coded, templates().__getitem__))


def recognise(sentence: str, candidates: Iterable[Wording]) -> Note | None:
    """Today's note for a sentence of release 0.1.0, if it is one of these. Values are names or counts."""
    for wording in candidates:
        template = templates().get(wording.code)
        if template is None:
            continue
        values = _read_values(sentence, template)
        if values is not None:
            return wording(**values)
    return None


def _read_values(sentence: str, template: str) -> dict[str, object] | None:
    pattern = ""
    counts = set()
    for literal, name, format_spec, _ in string.Formatter().parse(template):
        pattern += re.escape(literal)
        if name:
            pattern += f"(?P<{name}>.+?)"
        if name and format_spec in (",", "d"):
            counts.add(name)

    match = re.fullmatch(pattern, sentence, re.DOTALL)
    if match is None:
        return None
    values: dict[str, object] = dict(match.groupdict())
    with suppress(ValueError):
        for name in counts:
            values[name] = int(match[name].replace(",", ""))
        if fill(template, values) == sentence:
            return values
    return None
