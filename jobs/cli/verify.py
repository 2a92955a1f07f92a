"""`verify`: check published evidence."""

from pathlib import Path
from typing import Annotated, Any

import typer

from jobs.api.verdict import (
    as_list,
    findings,
    heading,
    outcome_in_words,
    page_remarks,
    problem_lines,
    remarks,
)
from jobs.api.verifying import verify
from jobs.cli.options import JsonFlag
from jobs.cli.terminal import say_error, show, show_json
from jobs.evidence.request import Request, checked_request
from jobs.evidence.targets import verify_store
from jobs.evidence.verdict import Verdict
from jobs.runtime.spec import short
from services.errors import InputError, MismatchError


def _show_problems(verdict: Verdict) -> None:
    lines = problem_lines(verdict, "--json")
    if lines:
        say_error("\n".join(lines))


def _show(verdict: Verdict) -> None:
    lines = [heading(verdict), *remarks(verdict)]
    for title, items in findings(verdict).items():
        lines += as_list(title, items)
    for line in lines:
        show(line)
    _show_problems(verdict)


def _show_briefly(verdict: Verdict) -> None:
    run = short(verdict.run or "")
    show(f"{run}  {outcome_in_words(verdict)}")
    for line in page_remarks(verdict):
        show(line)
    _show_problems(verdict)


def _verify_all(request: Request, as_json: bool) -> int:
    """Check every bundle of the store, and return the exit code."""
    verdicts = []
    for verdict in verify_store(request):
        verdicts.append(verdict)
        if not as_json:
            _show_briefly(verdict)
    if as_json:
        show_json(verdicts)
    else:
        passed = sum(verdict.passed for verdict in verdicts)
        show(f"{passed:,} of {len(verdicts):,} bundles passed ({request.depth}).")

    codes = {verdict.exit_code for verdict in verdicts}
    if MismatchError.exit_code in codes:  # damage matters more than any failure to check
        return MismatchError.exit_code
    return max(codes, default=0)


def command(
    target: Annotated[
        str | None,
        typer.Argument(metavar="[BUNDLE|RUN]", help="A bundle's folder, its zip or tar file, or a run's id."),
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Every bundle in the store, the stalest first.")
    ] = False,
    recompute: Annotated[bool, typer.Option("--recompute", help="Also derive every figure again.")] = False,
    rerun: Annotated[bool, typer.Option("--rerun", help="Recompute, and repeat the inference too.")] = False,
    trust_model: Annotated[
        bool, typer.Option("--trust-model", help="Let --rerun run a model that is a program.")
    ] = False,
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
    page: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a page of the recomputed figures here.")
    ] = None,
    require_page: Annotated[
        bool, typer.Option("--require-page", help="Exit 2 if the page is an earlier release's.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Hash every byte of a bundle, and find missing and extra files. Deeper checks derive it all again."""
    if every == (target is not None) or (every and expect):
        raise InputError("Give one bundle's folder or one run's id, or else --all without --expect.")
    if every and page:
        raise InputError("--page holds one bundle's page. Name that bundle in place of --all.")
    options: dict[str, Any] = {
        "recompute": recompute,
        "rerun": rerun,
        "trust_model": trust_model,
        "expect": expect,
        "key": key,
        "inputs": inputs or (),
        "page": page,
        "require_page": require_page,
    }
    if target is None:
        request = checked_request(**options)
        raise typer.Exit(_verify_all(request, as_json))

    verdict = verify(target, **options)
    if as_json:
        show_json(verdict)
    else:
        _show(verdict)
    raise typer.Exit(verdict.exit_code)
