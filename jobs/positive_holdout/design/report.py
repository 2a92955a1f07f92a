"""Adds the population, the areas and the bounds to the report of an evaluation."""

from dataclasses import replace

from jobs.positive_holdout.design.figures import MapFigures
from jobs.positive_holdout.design.files import TILES_FILE, report_with_design, tiles_table
from jobs.positive_holdout.design.section import DesignSection
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime import Report


def with_design(report: Report, protocol: Protocol, figures: MapFigures | None) -> Report:
    """The same report, unless the protocol has a design."""
    if figures is None:
        return report
    section = DesignSection(protocol, figures)
    files = dict(report.files)
    files[report.main] = report_with_design(files[report.main], section)
    files[TILES_FILE] = tiles_table(figures)

    lines = [section.population(), *section.caveats(), *report.summary.lines]
    lines += section.bound_lines() + section.area_lines()
    limitations = report.context["limitations"]
    assert isinstance(limitations, list)
    answer = replace(
        report.answer,
        rests_on=f"{report.answer.rests_on} {section.population()}",
        caveats=[*section.caveats(), *report.answer.caveats],
    )
    context = {
        **report.context,
        "design": section,
        "limitations": section.limitations() + limitations,
    }
    summary = report.summary.model_copy(update={"lines": lines})
    return replace(report, files=files, summary=summary, answer=answer, context=context)
