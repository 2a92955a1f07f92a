"""The first screen of the page: the first difference that was asked for, or else the first figure."""

from collections.abc import Sequence

from jobs.bootstrap.report.page import first_forest, forest_of
from jobs.bootstrap.report.results import Results
from jobs.notes import Note
from jobs.notes.numbers import as_precise_as, counted, signed
from jobs.reports.answer import Answer, Comparison, in_words
from jobs.stats import Estimate

VERDICTS = {
    "above": "“{first}” is clearly higher than “{second}”",
    "below": "“{first}” is clearly lower than “{second}”",
    "matches": "This sample shows no clear difference between “{first}” and “{second}”",
}
NO_VERDICT = "This sample supports no firm comparison of “{first}” with “{second}”"
HOW_TO_READ = "A difference is clear only if its whole interval lies above zero, or below."
INDEPENDENT_ROWS = (
    "No cluster was named, so the rows are taken to be independent. If several come from one person, device "
    "or site, these intervals are too narrow."
)
ONLY_CHANCE = (
    "The intervals allow for chance in the sample alone. They cannot show that the rows were fairly drawn, "
    "or that their values are right."
)
ROWS_OF_A_RATIO = "That includes any rows that add nothing to a ratio, such as non-events in a recall."
WARNINGS_SHOWN = 3
LONGEST_CONDITION = 80


def answer(results: Results) -> Answer:
    names = list(results.definitions)
    differences = [name for name in names if results.definitions[name].of]
    lead = (differences or names)[0]
    sides = results.definitions[lead].of
    if sides:
        finding = _difference(results, lead, *sides)
        picture = forest_of(results, sides, "Each figure")
        comparison = Comparison(forest_of(results, [lead], "Their difference"), HOW_TO_READ)
    else:
        finding = _single_figure(results, lead)
        picture = first_forest(results)
        comparison = None

    quoted = list(dict.fromkeys([lead, *(sides or ())]))
    others = len(results.estimates) - len(quoted)
    if others:
        finding += f" The report has {counted(others, 'more figure')}, below."
    return Answer(
        finding, picture, _evidence(results, sides or [lead]), _caveats(results, quoted), comparison
    )


def _single_figure(results: Results, name: str) -> str:
    estimate = results.estimates[name]
    figure = in_words(
        estimate.estimate, estimate.ci, as_precise_as(estimate.ci), level=results.settings.level
    )
    return f"The {results.definitions[name].kind} “{name}” is {figure}."


def _difference(results: Results, name: str, first: str, second: str) -> str:
    gap = results.estimates[name]
    verdict = VERDICTS[gap.verdict] if gap.verdict and not gap.descriptive else NO_VERDICT
    levels = f"{_point(results.estimates[first])} against {_point(results.estimates[second])}"
    figure = in_words(gap.estimate, gap.ci, signed(as_precise_as(gap.ci)), level=results.settings.level)
    return f"{verdict.format(first=first, second=second)}: {levels}. Their difference, “{name}”, is {figure}."


def _point(estimate: Estimate) -> str:
    show = as_precise_as(estimate.ci)
    return show(estimate.estimate)


def _evidence(results: Results, names: Sequence[str]) -> str:
    """A figure with a `where` of its own may rest on a small part of the table."""
    text = results.describe_sample()
    if any(results.estimates[name].rows != results.outline.rows for name in names):
        parts = [_rows_of(results, name) for name in names]
        text = f"{' and '.join(parts)}, out of {text}"
    if any(results.definitions[name].kind == "ratio" for name in names):
        text += f" {ROWS_OF_A_RATIO}"
    return text


def _rows_of(results: Results, name: str) -> str:
    estimate = results.estimates[name]
    text = counted(estimate.rows, "row")
    if estimate.clusters != estimate.rows:
        text += f" in {counted(estimate.clusters, 'cluster')}"
    text += f" for “{name}”"
    condition = results.definitions[name].where
    if condition and len(condition) <= LONGEST_CONDITION:
        text += f" (where {condition})"
    return text


def _caveats(results: Results, quoted: Sequence[str]) -> list[str]:
    """Each warning of the quoted figures, once. A later one, of a code such as -999, may be the gravest."""
    names_by_warning: dict[Note, list[str]] = {}
    for name in quoted:
        for warning in results.estimates[name].warnings:
            names_by_warning.setdefault(warning, []).append(f"“{name}”")

    caveats = []
    if not results.question.cluster and not results.outline.replicates:
        caveats.append(INDEPENDENT_ROWS)
    for warning, names in list(names_by_warning.items())[:WARNINGS_SHOWN]:
        is_of_all = len(names) == len(quoted)
        caveats.append(warning if is_of_all else f"{' and '.join(names)}: {warning}")
    surplus = len(names_by_warning) - WARNINGS_SHOWN
    if surplus > 0:
        caveats.append(f"These figures have {counted(surplus, 'more warning')}, below.")
    return caveats or [ONLY_CHANCE]
