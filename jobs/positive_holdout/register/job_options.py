"""Writes the `jobs.toml` of a registered study, so that no later command needs a path."""

import os
from collections.abc import Sequence
from pathlib import Path

import tomli_w

from jobs.positive_holdout.freeze.study import PROTOCOL
from jobs.positive_holdout.register.drafting import Draft, Request
from jobs.positive_holdout.rulings.reading import RULINGS


def job_options(request: Request, draft: Draft, reviews: Sequence[Path], out: Path) -> bytes:
    freezing: dict[str, object] = {
        "candidates": _folder_from(out, request.snapshot),
        "protocol": PROTOCOL,
        "review": [_file_from(out, path) for path in reviews],
    }
    if draft.protocol.adjudication:
        freezing["rulings"] = RULINGS
    if request.excluded:
        freezing["exclude"] = [_folder_from(out, path) for path in request.excluded]
    if request.prior:
        freezing["prior"] = _folder_from(out, request.prior)

    paths = {role: _file_from(out, model.path) for role, model in draft.models.items()}
    evaluating = {"model": paths}
    tables = {
        "positive-holdout": freezing | evaluating,
        "freeze-positive-holdout": freezing,
        "evaluate-positive-holdout": evaluating,
    }
    return tomli_w.dumps(tables).encode()


def _folder_from(out: Path, path: Path) -> str:
    """Relative, so that the study can be moved. What shares only the root with it would not move along."""
    target = path.resolve()
    start = out.resolve()
    if target.parts[:2] != start.parts[:2]:
        return target.as_posix()
    return Path(os.path.relpath(target, start)).as_posix()


def _file_from(out: Path, path: Path) -> str:
    """Only the folder is resolved, so that a link keeps its own name."""
    folder = _folder_from(out, path.parent)
    return f"{folder}/{path.name}".removeprefix("./")
