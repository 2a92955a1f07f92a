"""The first screen of the page: one class's estimated area, beside the map's own count."""

from collections.abc import Sequence

from jobs.formats.classes import is_background
from jobs.map_accuracy.estimating import wordings
from jobs.map_accuracy.estimating.phrases import area_of, hectares, span
from jobs.map_accuracy.estimating.results import Result, Results
from jobs.notes import Note
from jobs.notes.filling import fill
from jobs.notes.numbers import counted, percent
from jobs.reports.answer import Answer, in_words
from jobs.reports.figures import ForestRow, forest_plot

UNSEEN_OMISSIONS = (
    "There may be more {classes:some} than estimated: a large part of the map showed none in its sample, "
    "but small patches are easy to miss. The intervals allow for that. Do not use estimate ± 2 standard "
    "errors, which is too narrow."
)


def _leading_class(results: Results) -> str:
    """The smallest that is both mapped and found, which is most often what a study is about."""

    def rank(name: str) -> tuple[bool, bool, float]:
        of_class = results.classes[name]
        share = of_class.area_share.estimate or 0
        is_absent = not share or of_class.map_share == 0
        return is_background(name), is_absent, share

    return min(results.classes, key=rank)


def _gravest(name: str, notes: Sequence[Note]) -> Note:
    """The first that bears on this class."""
    for note in notes:
        if note.code != wordings.NO_OMISSION_SEEN.code or name in note.values["classes"]:
            return note
    return notes[0]


def on_the_page(note: Note) -> str:
    """The result file's sentence about unseen omissions is too terse for a page's reader."""
    if note.code != wordings.NO_OMISSION_SEEN.code:
        return note
    return fill(UNSEEN_OMISSIONS, note.values)


def _fault_of(own_count: float, area: Result) -> str:
    """Said only where missing labels could not close the gap either."""
    interval = area.bounds_ci if area.bounds else area.ci
    if interval is None:
        return ""
    low, high = interval
    if own_count < low:
        return ", which the labels show to be too low"
    return ", which the labels show to be too high" if own_count > high else ""


def _accuracy(results: Results) -> str:
    overall = results.overall_accuracy
    figure = in_words(overall.estimate, overall.ci, level=results.level)
    text = f"Over all classes, the map is right on {figure} of the area"
    if overall.bounds:
        text += f", or {span(overall.bounds, percent)} with the missing labels"
    return f"{text}."


def answer_of(results: Results, notes: Sequence[Note]) -> Answer:
    name = _leading_class(results)
    area, own_count, show = area_of(results.classes[name])
    finding = f"The area of “{name}” is {in_words(area.estimate, area.ci, show, level=results.level)}."
    rows = [ForestRow("Estimated from the labels", area.estimate, area.ci)]
    if own_count is not None:
        finding += f" Counting the map's pixels gives {show(own_count)}{_fault_of(own_count, area)}."
        rows.append(ForestRow("The map's own count", own_count, None, descriptive=True))
    if area.bounds:
        finding += f" The missing labels could put the estimate anywhere from {span(area.bounds, show)}."
        rows.append(ForestRow("With the missing labels at their worst", area.estimate, area.bounds_ci, True))
    finding += f" {_accuracy(results)}"

    labelled = counted(results.units - results.unlabelled_units, f"labelled {results.unit}")
    whole = hectares(results.hectares) if results.hectares else "the whole map"
    return Answer(
        finding=finding,
        picture=forest_plot(rows, label=f"Area of {name}", show=show),
        rests_on=f"{labelled}, drawn at random from {whole}.",
        caveats=[on_the_page(_gravest(name, notes))],
    )
