"""Refuses the words whose meaning cannot be read, with the lines of study.toml that would state it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from jobs.warning_study.protocol.label_settings import Fields
from services.errors import MAX_PROBLEMS_SHOWN, InputError

SHOWN = 80  # characters of an answer in a message
COULD_BE_MISREAD = "That word could be misread. Pick an answer from the list, or use another word."


@dataclass(frozen=True)
class Unread:
    field: str
    word: str
    line: int  # the first on which it stands
    why: str  # goes on from the word


def refuse_unread(unread: Sequence[Unread], where: str, fields: Fields, events: Sequence[str] | None) -> None:
    """`events` are the kinds of event that are certain, or None in a state validation.

    Each word is put in every list, which study.toml refuses. So lines that are pasted unread guess nothing.
    """
    if not unread:
        return
    shown = unread[:MAX_PROBLEMS_SHOWN]
    lines = []
    for each in shown:
        lines.append(f"{where}, line {each.line}, {each.field}: {each.word[:SHOWN]!r} {each.why}")

    words = [each.word for each in shown]
    lines += [
        "Correct those records, or say what each word means: put the lines below in study.toml, and keep "
        "each word in only one of their lists. This changes no frozen setting.",
        "[labels.fields]",
        _setting("means_none", [*fields.means_none, *words]),
        _setting("means_unsure", [*fields.means_unsure, *words]),
    ]
    if events is not None:
        lines.append(_setting("event_type", [*events, *words]))
    raise InputError("\n".join(lines))


def _setting(name: str, words: Sequence[str]) -> str:
    return f"{name} = {json.dumps(list(dict.fromkeys(words)), ensure_ascii=False)}"
