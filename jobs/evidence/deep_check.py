"""The depths `recompute` and `rerun`: what a recomputation found, put into the verdict."""

from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from jobs.evidence.fresh_page import write_page
from jobs.evidence.recompute import Recomputation, recompute
from jobs.evidence.request import Request
from jobs.evidence.verdict import CannotCheckError, Verdict
from jobs.runtime.bundle_files import page_of
from jobs.runtime.published import PAGE_FILE, RUN_FILE, RunFile
from services import VERSION
from services.bundles.sums import Check
from services.errors import MismatchError
from services.store import Store

LATER_NOTES_SHOWN = 5


def check_figures(
    verdict: Verdict, folder: Path, check: Check, run_file: RunFile, request: Request, store: Store | None
) -> None:
    rerun = request.depth == "rerun"
    found = recompute(
        folder,
        check.sums,
        run_file,
        inputs=request.inputs,
        store=store,
        rerun=rerun,
        trust_model=request.trust_model,
    )
    verdict.page_compared = run_file.release == VERSION and found.report is not None
    verdict.errata = found.errata
    if found.reruns:
        verdict.pixels_differing = sum(each.differing for each in found.reruns)
        verdict.pixels_at_threshold = sum(each.at_threshold for each in found.reruns)

    explained = {each.figure for each in found.errata}
    unexplained = [fault for fault in found.faults if fault not in explained]
    if unexplained:
        verdict.notes += _library_notes(run_file)
    else:
        _offer_page(verdict, found, run_file, request)
    verdict.notes += _erratum_notes(verdict)
    if found.faults:
        raise MismatchError("\n".join(found.faults))

    if request.require_page and not verdict.page_compared:
        raise CannotCheckError(
            f"{PAGE_FILE}: was not compared, because release {run_file.release} wrote it. The figures hold. "
            f"To compare the page, verify the bundle with release {run_file.release}."
        )
    _say_what_holds(verdict, found, run_file)
    _say_what_models_show(verdict, found, rerun)
    verdict.not_established.append(
        f"That the inputs are true, or that the declarations, times and earlier looks in {RUN_FILE} are."
    )
    if run_file.history.earlier_looks:
        verdict.not_established.append(
            "The page's table of earlier looks, with its text under “How it differed”. "
            "It is the publisher's own record, and was not checked."
        )


def _offer_page(verdict: Verdict, found: Recomputation, run_file: RunFile, request: Request) -> None:
    is_needed = not verdict.page_compared and not request.unattended
    if found.report is None or not (request.page or is_needed):
        return
    # The page must show nothing that was left uncompared, such as an earlier release's sentences.
    recomputed = {"unmet_gates": list(found.report.unmet_gates), "summary": found.report.summary}
    page = page_of(found.report, run_file.model_copy(update=recomputed), fresh_for=verdict.bundle)
    verdict.fresh_page = str(write_page(page, request.page))


def _library_notes(run_file: RunFile) -> list[str]:
    others = list(_other_versions(run_file))
    if not others:
        return []
    return [
        f"The bundle says that it was made with {', '.join(others)}. If the differences are slight, "
        "verify it with those releases before you conclude that it was changed."
    ]


def _other_versions(run_file: RunFile) -> Iterator[str]:
    installed = {each.name.lower(): each.version for each in metadata.distributions() if each.name}
    installed["holdout-jobs"] = VERSION
    for name, version in run_file.environment.items():
        if installed.get(name, version) != version:
            yield f"{name} {version} (here {installed[name]})"


def _erratum_notes(verdict: Verdict) -> Iterator[str]:
    reasons = {each.erratum: each.why for each in verdict.errata}
    for name, why in reasons.items():
        count = sum(each.erratum == name for each in verdict.errata)
        yield (
            f"The erratum {name} touches this bundle, and bears on {count:,} of these differences. {why} "
            "Submit the run again to publish the right figures."
        )


def _say_what_holds(verdict: Verdict, found: Recomputation, run_file: RunFile) -> None:
    afresh = f"{found.shards:,} shards were computed afresh"
    if verdict.page_compared:
        verdict.established.append(
            f"Every figure, picture and page follows from the pinned inputs: {afresh}."
        )
        return
    verdict.established.append(
        f"Every figure, warning and picture in the result files follows from the pinned inputs: {afresh}."
    )
    wording = (
        f"That {PAGE_FILE}, the summary in {RUN_FILE} or any other wording is true. They were not compared, "
        f"because the bundle says that release {run_file.release} wrote them."
    )
    verdict.not_established = [wording, *_lacking(found.later_notes), *verdict.not_established]


def _lacking(later_notes: list[str]) -> list[str]:
    """Otherwise a forger could shed a recent warning in silence, by claiming an earlier release."""
    lines = []
    for note in later_notes[:LATER_NOTES_SHOWN]:
        lines.append(f"That it has every warning. Release {VERSION} adds: {note}")
    more = len(later_notes) - LATER_NOTES_SHOWN
    if more > 0:
        lines.append(f"That it has every warning. Release {VERSION} adds {more:,} more.")
    return lines


def _say_what_models_show(verdict: Verdict, found: Recomputation, rerun: bool) -> None:
    if found.reruns:
        pixels = sum(each.pixels for each in found.reruns)
        differing = f"{verdict.pixels_differing:,} of {pixels:,} pixels differ"
        excuse = ", all at the threshold, as on other hardware" if verdict.pixels_differing else ""
        verdict.established.append(f"The pinned models give the published predictions: {differing}{excuse}.")
    elif found.recorded_shards:
        verdict.not_established.append("That the pinned models made the predictions. Use --rerun.")
    elif rerun:
        verdict.not_established.append("That any model made the inputs: the run has no inference to repeat.")
