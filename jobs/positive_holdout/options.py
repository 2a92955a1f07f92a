"""The command-line options that the three jobs and `register` share."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.runtime import NamedPath

Candidates = Annotated[Path, typer.Argument(metavar="CANDIDATES", help="The snapshot of acquired crops.")]
ProtocolFile = Annotated[Path, typer.Option(metavar="FILE", help="The registered protocol.")]
Reviews = Annotated[
    list[Path], typer.Option(metavar="FILE", help="A blind review. Give one for each reviewer.")
]
RulingsFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="An adjudicator's log, if the protocol allows rulings.")
]
Excluded = Annotated[
    list[Path] | None,
    typer.Option(metavar="DIR", help="A snapshot to stay apart from, such as the training set."),
]
Prior = Annotated[Path | None, typer.Option(metavar="DIR", help="An earlier holdout of the same candidates.")]
Models = Annotated[
    list[NamedPath] | None,
    typer.Option(metavar="ROLE=PATH", parser=NamedPath.parse, help="A model. Give each that is pinned."),
]
