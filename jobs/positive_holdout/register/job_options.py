"""The `jobs.toml` of a registered study, so that no later command needs a path."""

import os
from collections.abc import Sequence
from pathlib import Path

import tomli_w

from jobs.positive_holdout.freeze.study import PROTOCOL
from jobs.positive_holdout.register.drafting import Draft, Request


def job_options(request: Request, draft: Draft, reviews: Sequence[Path], out: Path) -> bytes:
    def relative(path: Path) -> str:
        """So that the study can be moved. What shares only the root with it would not move along."""
        target, folder = path.resolve(), out.resolve()
        is_near = target.parts[:2] == folder.parts[:2]
        return Path(os.path.relpath(target, folder) if is_near else target).as_posix()

    def of_file(path: Path) -> str:
        return f"{relative(path.parent)}/{path.name}".removeprefix("./")  # a link keeps its own name

    freezing = {
        "candidates": relative(request.snapshot),
        "protocol": PROTOCOL,
        "review": [of_file(path) for path in reviews],
        **({"exclude": [relative(path) for path in request.excluded]} if request.excluded else {}),
        **({"prior": relative(request.prior)} if request.prior else {}),
    }
    models = {"model": {role: of_file(each.path) for role, each in draft.models.items()}}
    tables = {
        "positive-holdout": freezing | models,
        "freeze-positive-holdout": freezing,
        "evaluate-positive-holdout": models,
    }
    return tomli_w.dumps(tables).encode()
