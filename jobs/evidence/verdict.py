"""What a verification found, and what it did and did not establish."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from jobs.runtime.runs import now
from services.errors import InputError

Depth = Literal["hashes", "recompute", "rerun"]
Outcome = Literal["passed", "failed", "not-checked"]

DEPTHS: tuple[Depth, ...] = ("hashes", "recompute", "rerun")


class CannotCheckError(InputError):
    """Something that the check needs is not here. That is neither a pass nor a fault of the bundle."""


class CorrectedFigure(BaseModel, frozen=True):
    """A figure that an earlier release published wrongly."""

    erratum: str
    figure: str  # its file and its place there, with the published and the right value
    why: str


class Verdict(BaseModel):
    """The result of one check. `verify --json` prints it, and `jobs.verify` returns it."""

    format: Literal[1] = 1
    outcome: Outcome = "passed"
    exit_code: int = 0
    depth: Depth
    time: datetime = Field(default_factory=now)
    run: str | None = None
    bundle: str | None = None
    release: str | None = None  # that the bundle says made it
    page_compared: bool = False
    fresh_page: str | None = None  # the path of a page made from the recomputed figures
    errata: list[CorrectedFigure] = []
    problems: list[str] = []
    notes: list[str] = []  # what may explain the problems
    established: list[str] = []
    not_established: list[str] = []
    pixels_differing: int | None = None  # after a rerun
    pixels_at_threshold: int | None = None

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def left_page_uncompared(self) -> bool:
        """The figures were recomputed and hold, but the page is an earlier release's."""
        return self.passed and self.depth != "hashes" and not self.page_compared
