"""The report of a map's accuracy and area: its files, its page and the terminal's summary."""

from collections.abc import Callable, Sequence

from jobs.formats.classes import is_background
from jobs.map_accuracy.estimating.results import ClassResults, ErrorMatrix, Result, Results
from jobs.notes import Note, with_codes
from jobs.notes.numbers import number, percent
from jobs.reports.figures import ForestRow, forest_plot
from jobs.reports.publication import Publication, Section
from jobs.reports.sheet import Sheet
from jobs.runtime import Report
from jobs.runtime.publication import report_of

Show = Callable[[float | None], str]
UNKNOWN = "–"


def _hectares(value: float | None) -> str:
    return f"{number(value)} ha"


def _area(of_class: ClassResults) -> tuple[Result, float | None, Show]:
    """The estimate, the map's own count, and how to write them: in hectares if those are known."""
    if of_class.hectares:
        return of_class.hectares, of_class.map_hectares, _hectares
    return of_class.area_share, of_class.map_share, percent


def _span(ends: Sequence[float] | None, show: Show) -> str:
    return f"{show(ends[0]).removesuffix(' ha')} to {show(ends[1])}" if ends else UNKNOWN


def _with_interval(result: Result) -> str:
    return UNKNOWN if result.estimate is None else f"{percent(result.estimate)} ({_span(result.ci, percent)})"


def _level(results: Results) -> str:
    return f"{100 * results.level:g}%"


def _lead(results: Results) -> list[str]:
    """It speaks of the smallest class that the sample found, which is most often what a study is about."""
    found = {name: each for name, each in results.classes.items() if each.area_share.estimate}
    name = min(found, key=lambda name: (is_background(name), found[name].area_share.estimate))
    area, counted, show = _area(found[name])
    answer = f"The area of {name} is {show(area.estimate)}, with a {_level(results)} interval of "
    answer += f"{_span(area.ci, show)}."
    if counted is not None:
        answer += f" The map's own count is {show(counted)}."
    if area.bounds:
        answer += f" The missing labels could put the estimate anywhere from {_span(area.bounds, show)}."

    labelled = results.units - results.unlabelled_units
    whole = _hectares(results.hectares) if results.hectares else "the whole map"
    basis = f"This rests on {labelled:,} labelled {results.unit}s, which speak for {whole}."
    if results.overall_accuracy.estimate is not None:
        basis += f" The map is right on {_with_interval(results.overall_accuracy)} of it."
    return [answer, basis]


def _areas(results: Results) -> Sheet:
    rows = []
    for name, of_class in results.classes.items():
        area, counted, show = _area(of_class)
        row = {
            "class": name,
            "estimated area": show(area.estimate),
            f"{_level(results)} interval": _span(area.ci, show),
            "standard error": UNKNOWN if area.se is None else show(area.se),
            "the map's count": UNKNOWN if counted is None else show(counted),
        }
        if area.bounds:
            row["bounds"] = _span(area.bounds, show)
            row["interval of the bounds"] = _span(area.bounds_ci, show)
        rows.append(row)
    return Sheet.of(rows)


def _area_section(results: Results) -> Section:
    rows = []
    for name, of_class in results.classes.items():
        area, counted, _ = _area(of_class)
        rows.append(ForestRow(name, area.estimate, area.ci))
        if counted is not None:
            rows.append(ForestRow("the map's count", counted, None, descriptive=True))
    label, show = ("Hectares", None) if results.hectares else ("Share of the area", percent)
    text = ["An estimate corrects the map's own count for what the labels show that it misses and adds."]
    return Section("Area", text, _areas(results), forest_plot(rows, label=label, show=show))


def _accuracy_section(results: Results) -> Section:
    if results.error_matrix is None:
        return Section("Accuracy", [results.overall_accuracy.reason or ""])
    rows = []
    for name, of_class in results.classes.items():
        row = {"class": name}
        for heading, result in (
            ("user's", of_class.users_accuracy),
            ("producer's", of_class.producers_accuracy),
        ):
            row[f"{heading} accuracy"] = _with_interval(result)
            if results.overall_accuracy.bounds:
                row[f"bounds of the {heading}"] = _span(result.bounds, percent)
        rows.append(row)
    text = [
        "User's accuracy, or precision, is how much of what the map shows as a class truly is. Producer's "
        "accuracy, or recall, is how much of a class the map finds."
    ]
    return Section("Accuracy", text, Sheet.of(rows), parts=_matrix_sections(results.error_matrix))


def _matrix(classes: Sequence[str], cells: Sequence[Sequence[object]]) -> Sheet:
    """Its headings cannot be a class's name alone, which might be that of the first column."""
    rows = []
    for name, row in zip(classes, cells, strict=True):
        rows.append({"map": name, **{f"truly {each}": cell for each, cell in zip(classes, row, strict=True)}})
    return Sheet.of(rows)


def _matrix_sections(matrix: ErrorMatrix) -> list[Section]:
    shares = [[percent(share, 2) for share in row] for row in matrix.area_shares]
    sections = [
        Section("Error matrix, in estimated shares of the area", sheet=_matrix(matrix.classes, shares))
    ]
    if matrix.units:
        text = ["Strata are sampled at different rates, so no accuracy can be read from these counts."]
        sections.append(
            Section("Error matrix, in labelled pixels", text, _matrix(matrix.classes, matrix.units))
        )
    return sections


def _basis_section(results: Results, limitations: Sequence[Note]) -> Section:
    text = list[str](limitations)
    if results.sample_bundle:
        text.append(f"The sample is that of the bundle {results.sample_bundle}.")
    if results.map_bundle:
        text.append(f"It was drawn from the map of the bundle {results.map_bundle}.")
    rows = []
    for name, stratum in results.strata.items():
        size = {f"{results.unit}s": stratum.units, "share of the area": percent(stratum.area_share)}
        rows.append({"stratum": name, **size, "drawn": stratum.drawn, "labelled": stratum.labelled})
    return Section("What it rests on", text, Sheet.of(rows))


def _all_figures(results: Results) -> Sheet:
    figures: list[tuple[str | None, str, Result]] = [(None, "overall_accuracy", results.overall_accuracy)]
    for name, of_class in results.classes.items():
        figures += [(name, field, value) for field, value in of_class if isinstance(value, Result)]
    rows = []
    for class_name, field, result in figures:
        row: dict[str, object] = {"class": class_name, "figure": field}
        row |= {"estimate": result.estimate, "se": result.se}
        for prefix, ends in ("ci", result.ci), ("bounds", result.bounds), ("bounds_ci", result.bounds_ci):
            row[f"{prefix}_low"], row[f"{prefix}_high"] = ends or (None, None)
        rows.append(row)
    return Sheet.of(rows)


def accuracy_report(results: Results, cautions: Sequence[Note], limitations: Sequence[Note]) -> Report:
    tables = {"results.csv": _all_figures(results)}
    if matrix := results.error_matrix:
        tables["error-matrix.csv"] = _matrix(matrix.classes, matrix.area_shares)
    publication = Publication(
        title="Area and accuracy of the map",
        main="results.json",
        document={**results.model_dump(mode="json"), **with_codes("limitations", limitations)},
        lead=_lead(results),
        cautions=cautions,
        sections=[_area_section(results), _accuracy_section(results), _basis_section(results, limitations)],
        tables=tables,
        summary=_areas(results),
    )
    return report_of(publication)
