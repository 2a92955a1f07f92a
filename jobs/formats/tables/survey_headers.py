"""Counts the rows that survey tools write between a table's header and its first response."""

from collections.abc import Sequence

import polars as pl

from jobs.formats.tables.header import folded

QUALTRICS_ID = '{"ImportId":'
SURVEYMONKEY_IDS = ["respondent_id", "collector_id"]  # its first columns, which every response fills


def further_header_rows(cells: pl.LazyFrame, columns: Sequence[str]) -> int:
    """SurveyMonkey writes each question's parts there, and Qualtrics the questions and then their ids."""
    if _has_surveymonkey_row(cells, columns):
        return 1
    first_cells = cells.select("0").head(2).collect().to_series()
    for number, cell in enumerate(first_cells, start=1):
        if cell and cell.startswith(QUALTRICS_ID):
            return number
    return 0


def _has_surveymonkey_row(cells: pl.LazyFrame, columns: Sequence[str]) -> bool:
    if [folded(name) for name in columns[:2]] != SURVEYMONKEY_IDS:
        return False
    first_rows = cells.select("0", "1").head(1).collect().rows()
    return bool(first_rows) and not any(first_rows[0])
