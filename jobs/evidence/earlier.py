"""Makes this release's result files comparable with those that an earlier release published.

The recomputed file loses the fields and the notes that were added since. Its sentences become those of
release 0.1.0 where the bundle has no codes. Where it has codes, the sentences on both sides are blanked.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from jobs.evidence.methods import FIRST_WITH_CODES, additions_of
from jobs.formats.tables.writing import inert
from jobs.notes import first_release, joined
from jobs.notes.fields import CODE_FIELDS

Rows = list[list[Any]]  # of a CSV file, with the header first

SENTENCE_FIELDS = {codes: sentences for sentences, codes in CODE_FIELDS.items()}
_ANY_SENTENCE = "a sentence"


class EarlierMethod:
    """One job's files as a release before this one wrote them. The methods change their arguments."""

    def __init__(self, job: str, version: int) -> None:
        additions = additions_of(job)
        self._all = [addition for _, addition in additions]
        self._later = [addition for added_in, addition in additions if added_in > version]
        self._later_codes = {code for addition in self._later for code in addition.codes}
        self._has_codes = version >= FIRST_WITH_CODES

    def lacks_file(self, name: str) -> bool:
        patterns = [pattern for addition in self._later for pattern in addition.files]
        return any(fnmatchcase(name, pattern) for pattern in patterns)

    def align_documents(self, name: str, published: Any, recomputed: Any) -> None:
        for path in self._later_fields(name):
            if _last_step(path) not in SENTENCE_FIELDS:  # codes stay until their sentences are made
                _remove(recomputed, path)
        for path in self._code_fields(name):
            self._align_notes(path, published, recomputed)
        for path in self._later_fields(name):
            _remove(recomputed, path)

    def align_tables(self, name: str, published: Rows, recomputed: Rows) -> None:
        for column in self._code_fields(name):
            self._align_cells(column, published, recomputed)
        for column in self._later_fields(name):
            _remove_column(recomputed, column)

    def _later_fields(self, name: str) -> list[str]:
        return [path for addition in self._later for path in addition.fields.get(name, ())]

    def _code_fields(self, name: str) -> list[str]:
        paths = [path for addition in self._all for path in addition.fields.get(name, ())]
        return [path for path in paths if _last_step(path) in SENTENCE_FIELDS]

    def _align_notes(self, path: str, published: Any, recomputed: Any) -> None:
        code_field = _last_step(path)
        sentence_field = SENTENCE_FIELDS[code_field]
        for holder in _holders(recomputed, path):
            if code_field in holder and sentence_field in holder:
                holder[code_field] = self._without_later_notes(holder[code_field])
                sentences = _each_note(holder[code_field], self._sentence)
                if isinstance(holder[sentence_field], str) and isinstance(sentences, list):
                    sentences = joined(sentences)  # a table's row holds its sentences as one text
                holder[sentence_field] = _blanked(sentences) if self._has_codes else sentences
        if self._has_codes:
            for holder in _holders(published, path):
                if code_field in holder and sentence_field in holder:
                    holder[sentence_field] = _blanked(holder[sentence_field])

    def _align_cells(self, code_column: str, published: Rows, recomputed: Rows) -> None:
        sentence_column = SENTENCE_FIELDS[code_column]
        header, *rows = recomputed
        if code_column not in header:
            return
        codes_at = _last_index(header, code_column)
        sentences_at = _last_index(header, sentence_column)
        for row in rows:
            codes = self._without_later_notes(json.loads(row[codes_at] or "[]"))
            row[codes_at] = json.dumps(codes) if codes else ""
            row[sentences_at] = inert(joined(_each_note(codes, self._sentence)))
        if self._has_codes:
            _blank_column(published, sentence_column)
            _blank_column(recomputed, sentence_column)

    def _sentence(self, coded: dict[str, Any]) -> str:
        return _ANY_SENTENCE if self._has_codes else first_release.sentence_of(coded)

    def _without_later_notes(self, codes: Any) -> Any:
        """A note that came later is one that the earlier release could not have written."""
        if _is_note(codes):
            return None if codes["code"] in self._later_codes else codes
        if isinstance(codes, list):
            return [note for note in codes if note["code"] not in self._later_codes]
        if isinstance(codes, dict):
            kept = {name: self._without_later_notes(inner) for name, inner in codes.items()}
            return {name: inner for name, inner in kept.items() if inner is not None}
        return codes


def _is_note(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("code"), str)


def _each_note(codes: Any, convert: Callable[[dict[str, Any]], str]) -> Any:
    """One note, a list of notes or a table of them, with each note converted."""
    if _is_note(codes):
        return convert(codes)
    if isinstance(codes, list):
        return [convert(note) for note in codes]
    if isinstance(codes, dict):
        return {name: _each_note(inner, convert) for name, inner in codes.items()}
    return None


def _blanked(sentences: Any) -> Any:
    """The words go and the shape stays, so a sentence that was deleted or emptied is still missed."""
    if isinstance(sentences, list):
        return [_blanked(each) for each in sentences]
    if isinstance(sentences, dict):
        return {name: _blanked(each) for name, each in sentences.items()}
    if isinstance(sentences, str) and sentences.strip():
        return _ANY_SENTENCE
    return sentences


def _last_step(path: str) -> str:
    return path.rpartition(".")[2]


def _holders(document: Any, path: str) -> Iterator[dict[str, Any]]:
    """Each object in which the path's last step would be a key."""
    return _objects_at(document, path.split(".")[:-1])


def _objects_at(value: Any, steps: Sequence[str]) -> Iterator[dict[str, Any]]:
    if not steps:
        if isinstance(value, dict):
            yield value
        return
    step, rest = steps[0], steps[1:]
    inner = []
    if step == "*" and isinstance(value, list):
        inner = value
    elif step == "*" and isinstance(value, dict):
        inner = list(value.values())
    elif isinstance(value, dict) and step in value:
        inner = [value[step]]
    for each in inner:
        yield from _objects_at(each, rest)


def _remove(document: Any, path: str) -> None:
    for holder in _holders(document, path):
        holder.pop(_last_step(path), None)


def _last_index(header: list[str], column: str) -> int:
    """Users name some columns, and ours come after theirs."""
    return max(index for index, name in enumerate(header) if name == column)


def _blank_column(rows: Rows, column: str) -> None:
    if not rows or column not in rows[0]:
        return
    index = _last_index(rows[0], column)
    for row in rows[1:]:
        if index < len(row):
            row[index] = _blanked(row[index])


def _remove_column(rows: Rows, column: str) -> None:
    if column in rows[0]:
        index = _last_index(rows[0], column)
        for row in rows:
            del row[index]
