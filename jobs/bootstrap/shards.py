"""The stage that reads the table. It is the only one whose cost grows with the rows."""

from pydantic import BaseModel

from jobs.bootstrap.spec import Outline, Question
from jobs.runtime import Stage
from jobs.stats.packing import pack
from services.blobs import Blobs
from services.digests import Digest

TABLE = "table"  # the input's name


class Rows(BaseModel, frozen=True):
    table: Digest
    question: Question


class Totals(BaseModel, frozen=True):
    estimands: Digest  # the design and the estimands, packed
    outline: Outline


def total_rows(rows: Rows, blobs: Blobs) -> Totals:
    # Imported here so that the submitter and the resampling processes start without polars.
    from jobs.bootstrap.reduction import expected_columns, reduce_table
    from jobs.formats.tables import read_table

    table = read_table(blobs.path(rows.table), TABLE, expected_columns(rows.question))
    design, estimands, outline = reduce_table(table, rows.question)
    design.check("rao-wu")  # a lone cluster in a stratum is the table's fault, whatever the method
    return Totals(estimands=blobs.put(pack((design, estimands))), outline=outline)


TOTALS = Stage("cluster-totals", 2, Rows, Totals, total_rows, checks_input=True)
