"""The kinds of value that `study.toml` holds, with their limits."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

POOLED = "pooled"  # stands where a regime would, for all regimes together


def _distinct(names: Sequence[str]) -> Sequence[str]:
    folded = [name.casefold() for name in names]
    for name in reversed(names):
        if folded.count(name.casefold()) > 1:
            raise ValueError(f"{name!r} is listed twice")
    return names


def _in_lower_case(answers: Sequence[str]) -> list[str]:
    return [answer.casefold() for answer in answers]


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
Names = Annotated[list[Name], Field(max_length=200), AfterValidator(_distinct)]
Answers = Annotated[Names, AfterValidator(_in_lower_case)]
Hash = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=r"^[0-9a-fA-F]{64}$")]
Seconds = Annotated[float, Field(ge=0, le=86_400)]
Positive = Annotated[float, Field(gt=0, le=1e9)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, le=10_000)]
Cap = Annotated[int, Field(ge=1, le=1_000_000)]
Seed = Annotated[int, Field(ge=0, lt=2**53)]
