"""`verify`: check published evidence."""

import re
from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.options import JsonFlag
from jobs.cli.terminal import say_error, show, show_json
from jobs.evidence.checks import check_and_record, published_runs, was_published
from jobs.evidence.verdict import Depth, Verdict
from jobs.evidence.verification import Request, verify_folder
from jobs.runtime.runs import find_run
from jobs.runtime.spec import short
from services.errors import MAX_PROBLEMS_SHOWN, InputError, MismatchError
from services.settings import load_settings
from services.store import open_store


def _show_problems(verdict: Verdict) -> None:
    lines = verdict.problems[:MAX_PROBLEMS_SHOWN]
    if len(verdict.problems) > len(lines):
        lines.append(f"… and {len(verdict.problems) - len(lines):,} more, which --json lists.")
    if lines:
        say_error("\n".join([*lines, *verdict.notes]))


def _show(verdict: Verdict) -> None:
    show(f"Bundle {verdict.bundle or 'unknown'}: {verdict.outcome.replace('-', ' ')} ({verdict.depth})")
    sections = {"Established": verdict.established, "Not established": verdict.not_established}
    for title, lines in sections.items() if verdict.outcome == "passed" else ():
        show("\n".join([f"{title}:", *(f"  - {line}" for line in lines)]))
    if verdict.pixels_differing and verdict.outcome != "passed":
        show(
            f"{verdict.pixels_differing:,} pixels differ, "
            f"{verdict.pixels_at_threshold:,} of them at the threshold."
        )
    _show_problems(verdict)


def _verify_all(request: Request, as_json: bool) -> int:
    store, verdicts = open_store(load_settings()), []
    folder = store.local_path("runs")
    if folder and not folder.parent.is_dir():  # an unmounted disk must not look like a clean bill of health
        raise InputError(f"There is no store at {store.url}. Check JOBS_STORE.")
    for run, _ in published_runs(store, request.depth):
        verdicts.append(verdict := check_and_record(store, run, request))
        if not as_json:
            show(f"{short(run)}  {verdict.outcome.replace('-', ' ')}")
            _show_problems(verdict)
    passed = sum(verdict.outcome == "passed" for verdict in verdicts)
    show_json(verdicts) if as_json else show(
        f"{passed:,} of {len(verdicts):,} bundles passed ({request.depth})."
    )
    codes = {verdict.exit_code for verdict in verdicts}
    return MismatchError.exit_code if MismatchError.exit_code in codes else max(codes, default=0)


def _verify_one(target: str, request: Request) -> Verdict:
    if Path(target).is_dir():
        return verify_folder(
            Path(target), request, None if request.depth == "hashes" else open_store(load_settings())
        )
    if not re.fullmatch(r"[0-9a-fA-F]{4,64}", target):
        raise InputError(f"{target}: is neither a bundle's folder nor a run's id.")
    store = open_store(load_settings())
    run = find_run(store, target)
    if not was_published(store, run):
        raise InputError(f"Run {short(run)} has no published bundle. See `holdout-jobs status {short(run)}`.")
    return check_and_record(store, run, request)


def command(
    target: Annotated[
        str | None, typer.Argument(metavar="[BUNDLE_DIR|RUN]", help="A bundle's folder, or a run's id.")
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Every bundle in the store, the stalest first.")
    ] = False,
    recompute: Annotated[bool, typer.Option("--recompute", help="Also derive every figure again.")] = False,
    rerun: Annotated[bool, typer.Option("--rerun", help="Recompute, and repeat the inference too.")] = False,
    expect: Annotated[
        str | None, typer.Option(metavar="ID", help="The id that the bundle must have.")
    ] = None,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The public key that must have signed it.")
    ] = None,
    inputs: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A folder with inputs that the bundle does not carry."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Hash every byte of a bundle, and find missing and extra files. Deeper checks derive it all again."""
    if every == (target is not None) or (every and expect):
        raise InputError("Give one bundle's folder or one run's id, or else --all without --expect.")
    if expect is not None and not re.fullmatch(r"[0-9a-f]{64}", expect := expect.strip().lower()):
        raise InputError("--expect takes a bundle's whole id: 64 hexadecimal digits.")
    depth: Depth = "rerun" if rerun else "recompute" if recompute else "hashes"
    request = Request(depth, expect, key, inputs or ())
    if target is None:
        raise typer.Exit(_verify_all(request, as_json))
    verdict = _verify_one(target, request)
    show_json(verdict) if as_json else _show(verdict)
    raise typer.Exit(verdict.exit_code)
