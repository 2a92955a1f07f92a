"""Reads a ratings file: an append-only log with one rater's answers about one clip on each line."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Annotated, TypeVar

from pydantic import BeforeValidator, field_validator

from jobs.formats.documents import Document, nearest, parse_json_lines, validate
from jobs.notes import Note
from jobs.rating.log.history import Log
from jobs.runtime import Inputs
from jobs.warning_study.protocol import wordings
from jobs.warning_study.protocol.manifest import Manifest
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.protocol.values import Name
from services.errors import InputError, Problems

MAX_RATINGS_BYTES = 128 << 20
MISSPELT = 0.88  # how like a field's name another key must be to count as a slip


def plain(answer: object) -> object:
    """Text in lower case with no spaces round it, or None if nothing is left."""
    if isinstance(answer, str):
        return answer.strip().casefold() or None
    return answer


Answer = Annotated[str | None, BeforeValidator(plain)]


class Record(Document, frozen=True, extra="allow", coerce_numbers_to_str=True):
    """What every line has. A rating tool may add keys of its own, such as notes and times."""

    clip_id: Name
    rater: Name
    blind: bool = True

    @classmethod
    def is_prose(cls, key: str) -> bool:
        return not get_close_matches(key.casefold(), cls.model_fields, cutoff=MISSPELT)

    @field_validator("blind")
    @classmethod
    def _must_be_blind(cls, blind: bool) -> bool:
        if not blind:
            raise ValueError("this rater was not blind. Remove the record, and have another rate the clip")
        return blind


R = TypeVar("R", bound=Record)


def read_records(
    inputs: Inputs, model: type[R], manifest: Manifest, problems: Problems, served: Log | None = None
) -> Iterator[tuple[int, R]]:
    """Each record of a known clip, with its line. A rater's name keeps its first spelling."""
    where = inputs.where("ratings")
    known = {clip.clip_id for clip in manifest.clips}
    spellings: dict[str, str] = {}
    with problems.collect():
        for line, record in _lines(inputs, model, served):
            if record.clip_id not in known:
                if served:  # the server writes no wrong id, so the fault is not the line's
                    raise InputError(
                        f"{where}, line {line}: the manifest has no clip {record.clip_id!r}. Give "
                        "--manifest the file that `rate serve` was last given, such as the one from after "
                        "the Phase 2 trigger."
                    )
                # Finding the nearest id is slow, so only the first fault gets a hint.
                hint = "" if problems else nearest(record.clip_id, known)
                fault = f"the manifest has no clip {record.clip_id!r}.{hint}"
                problems.add(InputError(f"{where}, line {line}: {fault}"))
                continue
            rater = spellings.setdefault(record.rater.casefold(), record.rater)
            yield line, record.model_copy(update={"rater": rater})


def _lines(inputs: Inputs, model: type[R], served: Log | None) -> Iterator[tuple[int, R]]:
    """The server's log has other lines too, such as the opening of a phase."""
    where = inputs.where("ratings")
    if served is None:
        yield from parse_json_lines(inputs.read("ratings", MAX_RATINGS_BYTES), model, where)
        return
    for entry in served.entries:
        line = entry.stamp.line
        if entry.stamp.entry in ("answer", "ruling"):
            yield line, validate(entry.fields, model, f"{where}, line {line}")


def refuse_respelt_raters(raters: Iterable[tuple[int, str]], registration: Registration, where: str) -> None:
    """`R 1` beside `R1` would agree with themselves, and pass as blind. Each name comes with its line."""
    is_listed = registration.study.is_rater
    names: dict[str, str] = {}
    for line, rater in raters:
        folded = unicodedata.normalize("NFKC", rater).casefold()
        folded = folded.removesuffix(".0")  # a tool may write the rater 7 as 7.0
        parts = [part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]", folded)]
        other = names.setdefault(" ".join(parts) or rater, rater)
        if other != rater and not (is_listed(rater) and is_listed(other)):
            raise InputError(
                f"{where}, line {line}, rater: {rater!r} would count as another person than {other!r}. Write "
                "one person's name in one way, or list both under `raters` in study.toml."
            )


def with_lines(first_lines: Mapping[str, int]) -> list[Note]:
    """Names or answers for a caution, each with the first line on which it stands."""
    return [wordings.ON_LINE(text=text, line=line) for text, line in first_lines.items()]
