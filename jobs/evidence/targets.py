"""Finds what a reader names, a bundle's folder, its archive or a run's id, and verifies it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from jobs.evidence.request import Request
from jobs.evidence.verdict import Verdict
from jobs.evidence.verification import verify_folder
from jobs.notes.numbers import counted
from jobs.runtime.runs import find_run
from jobs.runtime.spec import short
from services.bundles.unpacking import unpacked_bundle
from services.errors import InputError
from services.settings import load_settings
from services.store import Store, open_store


def verify_target(target: str, request: Request, **settings: str) -> Verdict:
    """`settings` take the place of the environment's, as in `load_settings`."""
    path = Path(target)
    if path.is_dir() or path.is_file():
        lender = None if request.depth == "hashes" else open_store(load_settings(**settings))
        verify = verify_folder if path.is_dir() else _verify_archive
        return verify(path, request, lender)
    _check_is_an_id(target)
    store = open_store(load_settings(**settings))
    from jobs.evidence.checks import check_and_record  # a folder is checked without the store's records

    return check_and_record(store, find_published(store, target), request)


def _check_is_an_id(target: str) -> None:
    if not re.fullmatch(r"[0-9a-fA-F]{4,64}", target):
        raise InputError(f"{target}: is neither a bundle's folder nor a run's id, nor a zip or tar file.")


def find_published(store: Store, target: str) -> str:
    """The whole id of the run whose id begins so."""
    from jobs.evidence.checks import was_published

    _check_is_an_id(target)
    run = find_run(store, target)
    if not was_published(store, run):
        raise InputError(f"Run {short(run)} has no published bundle. See `holdout-jobs status {short(run)}`.")
    return run


def _verify_archive(archive: Path, request: Request, lender: Store | None) -> Verdict:
    """Inputs that were packed beside the bundle are found by their hashes."""
    with unpacked_bundle(archive) as contents:
        with_inputs = replace(request, inputs=[*request.inputs, contents.root])
        verdict = verify_folder(contents.bundle, with_inputs, lender)
    if contents.others:
        verdict.not_established.append(
            "That what lies beside the bundle in the archive belongs to it: "
            f"{counted(len(contents.others), 'file')}, such as {contents.others[0]}."
        )
    return verdict


def verify_store(request: Request) -> Iterator[Verdict]:
    """Every bundle that the store has published, the stalest first."""
    from jobs.evidence.checks import check_and_record, published_runs

    store = open_store(load_settings())
    folder = store.local_path("runs")
    if folder and not folder.parent.is_dir():  # an unmounted disk must not look like a clean bill of health
        raise InputError(f"There is no store at {store.url}. Check JOBS_STORE.")
    for run, _ in published_runs(store, request.depth):
        yield check_and_record(store, run, request)
