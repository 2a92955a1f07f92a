"""The first screen of the page: the first figure that was asked for, and its first difference."""

from jobs.bootstrap.definitions import Definition
from jobs.bootstrap.report.page import first_forest, forest_of
from jobs.bootstrap.report.results import Results
from jobs.notes.numbers import as_precise_as, counted
from jobs.reports.answer import Answer, Comparison, in_words

VERDICTS = {
    "above": ", so it is clearly above zero",
    "below": ", so it is clearly below zero",
    "matches": ", so this sample shows no clear difference",
}
HOW_TO_READ = "A difference is clear only if its whole interval lies above zero, or below."
INDEPENDENT_ROWS = (
    "No cluster was named, so the rows are taken to be independent. If several come from one person, device "
    "or site, these intervals are too narrow."
)
ONLY_CHANCE = (
    "The intervals allow for chance in the sample alone. They cannot show that the rows were fairly drawn, "
    "or that their values are right."
)


def answer(results: Results) -> Answer:
    names = list(results.definitions)
    differences = [name for name in names if results.estimates[name].is_difference]
    quoted = list(dict.fromkeys([names[0], *differences[:1]]))
    sentences = [_finding(results, name) for name in quoted]
    others = len(results.estimates) - len(quoted)
    if others:
        sentences.append(f"The report has {counted(others, 'more figure')}.")

    caveats: list[str] = []
    if not results.question.cluster and not results.outline.replicates:
        caveats.append(INDEPENDENT_ROWS)
    for name in quoted:
        caveats += [f"{name}: {warning}" for warning in results.estimates[name].warnings[:1]]

    if differences:
        name = differences[0]
        picture = forest_of(results, results.definitions[name].of or ())
        comparison = Comparison(forest_of(results, [name]), HOW_TO_READ)
    else:
        picture = first_forest(results)
        comparison = None
    return Answer(
        " ".join(sentences), picture, results.describe_sample(), caveats or [ONLY_CHANCE], comparison
    )


def _finding(results: Results, name: str) -> str:
    estimate = results.estimates[name]
    show = as_precise_as(estimate.ci)
    figure = in_words(estimate.estimate, estimate.ci, show, level=results.settings.level)
    verdict = ""
    if estimate.verdict and not estimate.descriptive:
        verdict = VERDICTS[estimate.verdict]
    return f"{_described(name, results.definitions[name])} is {figure}{verdict}."


def _described(name: str, definition: Definition) -> str:
    if definition.of:
        first, second = definition.of
        return f"The difference “{name}” (“{first}” less “{second}”)"
    return f"The {definition.kind} “{name}”"
