"""Puts pydantic's errors into a user's words: where in the document each one lies, and what is wrong."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import ErrorDetails


def place_of(location: Sequence[int | str], document: Any) -> str:
    """`samples[3].notes` becomes `sample naturns-04, notes` where the item has an id."""
    parts = []
    path = ""
    for step in location:
        try:
            document = document[step]
        except (LookupError, TypeError):
            document = None
        if isinstance(step, str):
            path = f"{path}.{step}" if path else step
        elif _has_id(document):
            singular = path.removesuffix("s")
            parts.append(f"{singular} {document['id']}".strip())
            path = ""
        else:
            path += f"[{step}]"
    parts.append(path)
    return "".join(f", {part}" for part in parts if part)


def _has_id(item: object) -> bool:
    return isinstance(item, dict) and isinstance(item.get("id"), str)


def fault_of(error: ErrorDetails) -> str:
    """One of pydantic's errors, as the end of a sentence."""
    kind = error["type"]
    message = error["msg"]
    if kind == "missing":
        return "is missing."
    if kind == "unknown_key":
        return message
    if kind == "value_error":
        message = message.removeprefix("Value error, ")
        return message.removesuffix(".") + "."

    if kind == "model_type":
        message = "Input should be an object"
    found = repr(error["input"])
    if len(found) > 80:
        found = f"{found[:77]}…"
    return f"{message[0].lower()}{message[1:]}; found {found}."
