"""What a job's `submit` function works with: the user's files, and what the run will look at."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import typer
from pydantic import BaseModel

from jobs.runtime.footprints import Footprint
from jobs.runtime.inputs import LocalInputs
from jobs.runtime.job import Job
from jobs.runtime.published import Published
from jobs.runtime.spec import Spec


@dataclass(frozen=True)
class NamedPath:
    """A `NAME=PATH` option. Declare it as `list[NamedPath]`, with `parser=NamedPath.parse`."""

    name: str
    path: Path

    @classmethod
    def parse(cls, text: str) -> Self:
        name, _, path = text.partition("=")
        if not name.strip() or not path:
            raise typer.BadParameter(f"{text!r} is not of the form NAME=PATH.")
        return cls(name.strip(), Path(path).expanduser())


@dataclass
class Submission:
    """What the job's `submit` fills in, on the user's machine, before anything is stored."""

    out: Path | None = None  # where the bundle is copied; a job may set or clear it
    as_json: bool = False
    inputs: LocalInputs = field(default_factory=LocalInputs)
    items: dict[str, list[str]] = field(default_factory=dict)
    conditions: dict[str, str] = field(default_factory=dict)
    footprints: list[Footprint] = field(default_factory=list)  # of the items that lie on a map
    # Called once the run is published. It may write files of its own, but it must not print: the command
    # prints the bytes that it returns, in place of the headline.
    present: Callable[[Published], bytes] | None = None

    def looks_at(self, kind: str, digests: Iterable[str]) -> None:
        """Name the held-out items (`images`, `labels`, `clips`) that the run sees, for the ledger."""
        seen = set(self.items.get(kind, []))
        seen.update(digests)
        self.items[kind] = sorted(seen)

    def name_conditions(self, conditions: dict[str, str]) -> None:
        """Name what could be varied until the number looks good: protocol, models, threshold."""
        self.conditions |= conditions

    def spec(self, job: Job[Any], parameters: BaseModel) -> Spec:
        inputs = sorted(self.inputs.taken.items())
        return Spec(
            job=job.name,
            method_version=job.version,
            parameters=parameters.model_dump(mode="json"),
            inputs=dict(inputs),
        )
