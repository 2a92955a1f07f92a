"""The report of a map's accuracy and area: its files, its page and the terminal's summary."""

from collections.abc import Sequence
from dataclasses import replace

from jobs.map_accuracy.estimating.answer import answer_of, on_the_page
from jobs.map_accuracy.estimating.phrases import UNKNOWN, area_of, span, with_interval
from jobs.map_accuracy.estimating.results import ErrorMatrix, Result, Results
from jobs.notes import Note, with_codes
from jobs.notes.numbers import percent
from jobs.reports.answer import in_words
from jobs.reports.figures import ForestRow, forest_plot
from jobs.reports.publication import Publication, Section
from jobs.reports.sheet import Sheet
from jobs.runtime import Report
from jobs.runtime.publication import report_of


def _areas(results: Results) -> Sheet:
    rows = []
    for name, of_class in results.classes.items():
        area, counted, show = area_of(of_class)
        row = {
            "class": name,
            "estimated area": show(area.estimate),
            f"{100 * results.level:g}% interval": span(area.ci, show),
            "standard error": UNKNOWN if area.se is None else show(area.se),
            "the map's count": UNKNOWN if counted is None else show(counted),
        }
        if area.bounds:
            row["bounds"] = span(area.bounds, show)
            row["interval of the bounds"] = span(area.bounds_ci, show)
        rows.append(row)
    return Sheet.of(rows)


def _area_section(results: Results) -> Section:
    rows = []
    for name, of_class in results.classes.items():
        area, counted, _ = area_of(of_class)
        rows.append(ForestRow(name, area.estimate, area.ci))
        if counted is not None:
            rows.append(ForestRow(f"{name}, the map's count", counted, None, descriptive=True))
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
            row[f"{heading} accuracy"] = with_interval(result)
            if results.overall_accuracy.bounds:
                row[f"bounds of the {heading}"] = span(result.bounds, percent)
        rows.append(row)
    overall = results.overall_accuracy
    bounds = f" Its bounds are {span(overall.bounds, percent)}." if overall.bounds else ""
    text = [
        f"The map is right on {in_words(overall.estimate, overall.ci, level=results.level)} of the "
        f"area.{bounds}",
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
    answer = answer_of(results, [*cautions, *limitations])
    tables = {"results.csv": _all_figures(results)}
    if matrix := results.error_matrix:
        tables["error-matrix.csv"] = _matrix(matrix.classes, matrix.area_shares)
    publication = Publication(
        title="Area and accuracy of the map",
        main="results.json",
        document={**results.model_dump(mode="json"), **with_codes("limitations", limitations)},
        lead=[],
        answer=answer,
        closing_lines=[answer.finding],
        cautions=cautions,
        sections=[_area_section(results), _accuracy_section(results), _basis_section(results, limitations)],
        tables=tables,
        summary=_areas(results),
    )
    report = report_of(publication)
    shown = [on_the_page(caution) for caution in cautions]
    return replace(report, context={**report.context, "cautions": shown})
