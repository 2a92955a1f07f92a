"""Finds what a reader names, a bundle's folder or a run's id, and verifies it."""

import re
from collections.abc import Iterator
from pathlib import Path

from jobs.evidence.checks import check_and_record, published_runs, was_published
from jobs.evidence.request import Request
from jobs.evidence.verdict import Verdict
from jobs.evidence.verification import verify_folder
from jobs.runtime.runs import find_run
from jobs.runtime.spec import short
from services.errors import InputError
from services.settings import load_settings
from services.store import open_store


def verify_target(target: str, request: Request, **settings: str) -> Verdict:
    """`settings` take the place of the environment's, as in `load_settings`."""
    if Path(target).is_dir():
        lender = None if request.depth == "hashes" else open_store(load_settings(**settings))
        return verify_folder(Path(target), request, lender)
    if not re.fullmatch(r"[0-9a-fA-F]{4,64}", target):
        raise InputError(f"{target}: is neither a bundle's folder nor a run's id.")
    store = open_store(load_settings(**settings))
    run = find_run(store, target)
    if not was_published(store, run):
        raise InputError(f"Run {short(run)} has no published bundle. See `holdout-jobs status {short(run)}`.")
    return check_and_record(store, run, request)


def verify_store(request: Request) -> Iterator[Verdict]:
    """Every bundle that the store has published, the stalest first."""
    store = open_store(load_settings())
    folder = store.local_path("runs")
    if folder and not folder.parent.is_dir():  # an unmounted disk must not look like a clean bill of health
        raise InputError(f"There is no store at {store.url}. Check JOBS_STORE.")
    for run, _ in published_runs(store, request.depth):
        yield check_and_record(store, run, request)
