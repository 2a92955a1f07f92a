"""Where codes stand in a result file: in a field or a column of their own, beside their sentences."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from jobs.notes.note import Note

Notes = Note | Sequence[Note] | Mapping[str, "Notes"] | None

# Each field that holds sentences, and the field beside it that holds their codes in the same shape.
CODE_FIELDS = {
    "answer": "answer_codes",
    "binning": "binning_code",
    "cautions": "caution_codes",
    "conversions": "conversion_codes",
    "headline": "headline_codes",
    "limitations": "limitation_codes",
    "notes": "note_codes",
    "purpose": "purpose_code",
    "question": "question_code",
    "readiness_reasons": "readiness_reason_codes",
    "reason": "reason_code",
    "reasons": "reason_codes",
    "rule": "rule_code",
    "undefined": "undefined_codes",
    "unmet_gates": "unmet_gate_codes",
    "warnings": "warning_codes",
}


def codes_of(notes: Notes) -> Any:
    if notes is None:
        return None
    if isinstance(notes, Note):
        return notes.as_code()
    if isinstance(notes, Mapping):
        return {name: codes_of(inner) for name, inner in notes.items()}
    return [note.as_code() for note in notes]


def with_codes(field: str, notes: Notes) -> dict[str, Any]:
    """Two fields of a JSON file: the sentences under `field`, and their codes."""
    sentences: object = notes
    if isinstance(notes, tuple):
        sentences = list(notes)
    return {field: sentences, CODE_FIELDS[field]: codes_of(notes)}


def joined(notes: Sequence[str]) -> str:
    """Several sentences in one cell of a table."""
    return " ".join(notes)


def codes_cell(notes: Sequence[Note]) -> str:
    """The cell beside `joined(notes)`: their codes as a JSON list, or nothing if there are none."""
    if not notes:
        return ""
    return json.dumps(codes_of(notes), ensure_ascii=False, allow_nan=False)
