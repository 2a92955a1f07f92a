"""What a verification found, and what it did and did not establish."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from jobs.runtime.runs import now

Depth = Literal["hashes", "recompute", "rerun"]
Outcome = Literal["passed", "failed", "not-checked"]

DEPTHS: tuple[Depth, ...] = ("hashes", "recompute", "rerun")


class Verdict(BaseModel):
    format: Literal[1] = 1
    outcome: Outcome = "passed"
    exit_code: int = 0
    depth: Depth
    time: datetime = Field(default_factory=now)
    run: str | None = None
    bundle: str | None = None
    problems: list[str] = []
    notes: list[str] = []  # what may explain the problems
    established: list[str] = []
    not_established: list[str] = []
    pixels_differing: int | None = None  # after a rerun
    pixels_at_threshold: int | None = None
