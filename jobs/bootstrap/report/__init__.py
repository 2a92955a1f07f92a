"""Puts the results into JSON, CSV, a table for the terminal, and a page."""

from jobs.bootstrap.report.answer import answer
from jobs.bootstrap.report.files import results_csv, results_json
from jobs.bootstrap.report.page import page_context
from jobs.bootstrap.report.results import Results
from jobs.bootstrap.report.terminal import summary
from jobs.runtime import Report

__all__ = ["Results", "make_report"]


def make_report(results: Results) -> Report:
    return Report(
        main="results.json",
        summary=summary(results),
        answer=answer(results),
        template="jobs.bootstrap:bootstrap.html",
        context=page_context(results),
        files={"results.json": results_json(results), "results.csv": results_csv(results)},
    )
