"""The stage that reads the table and totals it by cluster. It alone costs more as the rows grow."""

from collections.abc import Mapping
from dataclasses import replace

from pydantic import BaseModel

from jobs.bootstrap import wordings
from jobs.bootstrap.spec import Question
from jobs.notes import Note
from jobs.runtime import Stage
from jobs.stats import Estimate
from jobs.stats.packing import pack
from services.blobs import Blobs
from services.digests import Digest

TABLE = "table"  # the input's name
COUNTS = "poststrata"  # and that of the table of `--poststratify`


class Rows(BaseModel, frozen=True):
    table: Digest
    question: Question
    counts: Digest | None = None


class Line(BaseModel, frozen=True):
    """One line of the results: an estimate, for the whole table or for one group."""

    key: str  # such as `recall` or `recall[regime=manual]`
    name: str
    group: list[str | None] | None  # a value for each `by` column
    notes: list[Note]
    inferred_ends: list[float]  # of its range, where the rows and not the user gave them

    def annotate(self, estimate: Estimate) -> Estimate:
        warnings = list(estimate.warnings)
        # Only a t interval is cut to the range, and one with no width was not cut.
        is_t_interval = estimate.degrees_of_freedom and estimate.interval_method != "korn-graubard"
        if is_t_interval and estimate.ci and estimate.se:
            for end in self.inferred_ends:
                if end in estimate.ci:
                    warnings.append(wordings.CUT_INTERVAL(end=end))
        return replace(estimate, warnings=(*warnings, *self.notes))


class Outline(BaseModel, frozen=True):
    """What the report needs to know of the table, so that it never has to read it."""

    rows: int
    lines: list[Line]
    poststrata: list[str] = []  # their variables
    replicates: list[str] = []  # their columns

    def annotate(self, estimates: Mapping[str, Estimate]) -> dict[str, Estimate]:
        """The estimates in the order asked, with what was noticed in the rows among their warnings."""
        annotated = {}
        for line in self.lines:
            annotated[line.key] = line.annotate(estimates[line.key])
        return annotated


class Totals(BaseModel, frozen=True):
    estimands: Digest  # the design and the estimands, packed
    outline: Outline


def total_rows(rows: Rows, blobs: Blobs) -> Totals:
    # Imported here so that the submitter and the resampling processes start without polars.
    from jobs.bootstrap.reduction import expected_columns, reduce_table
    from jobs.bootstrap.survey.poststrata import TOTAL
    from jobs.formats.tables.reading import read_every_row, read_table

    question = rows.question
    table = read_every_row(blobs.path(rows.table), TABLE, expected_columns(question))
    counts = read_table(blobs.path(rows.counts), COUNTS, [TOTAL]) if rows.counts else None
    design, estimands, outline = reduce_table(table, question, counts)
    design.check("rao-wu")  # a lone cluster in a stratum is the table's fault, whatever the method
    packed = pack((design, estimands))
    return Totals(estimands=blobs.put(packed), outline=outline)


TOTALS = Stage("cluster-totals", 2, Rows, Totals, total_rows, checks_input=True)
