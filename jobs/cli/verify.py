"""`verify`: check published evidence."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.options import JsonFlag
from jobs.cli.terminal import say_error, show, show_json
from jobs.evidence.request import Request, checked_request
from jobs.evidence.targets import verify_store, verify_target
from jobs.evidence.verdict import Verdict
from jobs.runtime.spec import short
from services.errors import MAX_PROBLEMS_SHOWN, InputError, MismatchError


def _show_problems(verdict: Verdict) -> None:
    lines = verdict.problems[:MAX_PROBLEMS_SHOWN]
    if len(verdict.problems) > len(lines):
        lines.append(f"… and {len(verdict.problems) - len(lines):,} more, which --json lists.")
    if lines:
        say_error("\n".join([*lines, *verdict.notes]))


def _show_page(verdict: Verdict) -> None:
    if verdict.left_page_uncompared:
        show(f"The page was not compared: the bundle says that release {verdict.release} wrote it.")
    if verdict.fresh_page:
        show(f"Read the fresh page, made from the recomputed figures: {verdict.fresh_page}")


def _show_list(title: str, lines: list[str]) -> None:
    show(f"{title}:")
    for line in lines:
        show(f"  - {line}")


def _outcome(verdict: Verdict) -> str:
    return verdict.outcome.replace("-", " ")


def _show(verdict: Verdict) -> None:
    show(f"Bundle {verdict.bundle or 'unknown'}: {_outcome(verdict)} ({verdict.depth})")
    _show_page(verdict)
    if verdict.passed:
        _show_list("Established", verdict.established)
        _show_list("Not established", verdict.not_established)
    elif verdict.pixels_differing:
        show(
            f"{verdict.pixels_differing:,} pixels differ, "
            f"{verdict.pixels_at_threshold:,} of them at the threshold."
        )
    _show_problems(verdict)


def _verify_all(request: Request, as_json: bool) -> int:
    verdicts = []
    for verdict in verify_store(request):
        verdicts.append(verdict)
        if not as_json:
            show(f"{short(verdict.run or '')}  {_outcome(verdict)}")
            _show_page(verdict)
            _show_problems(verdict)
    if as_json:
        show_json(verdicts)
    else:
        passed = sum(verdict.passed for verdict in verdicts)
        show(f"{passed:,} of {len(verdicts):,} bundles passed ({request.depth}).")
    codes = {verdict.exit_code for verdict in verdicts}
    if MismatchError.exit_code in codes:
        return MismatchError.exit_code
    return max(codes, default=0)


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
    request = checked_request(
        recompute=recompute,
        rerun=rerun,
        expect=expect,
        key=key,
        inputs=inputs or (),
        page=page,
        require_page=require_page,
    )
    if target is None:
        raise typer.Exit(_verify_all(request, as_json))
    verdict = verify_target(target, request)
    if as_json:
        show_json(verdict)
    else:
        _show(verdict)
    raise typer.Exit(verdict.exit_code)
