"""Users' tables as people save them (CSV, TSV, Parquet, JSON Lines, xlsx), and CSV out again.

table = read_table(path, "manifest.csv", expected=["clip_id", "pi"])
table.require("clip_id", "pi")
clip_ids, pi = table.text("clip_id"), table.numbers("pi")
table.refuse((pi <= 0) | (pi > 1), "pi", "is outside (0, 1]. Give the inclusion probability.")
"""

from jobs.formats.tables.reading import read_table
from jobs.formats.tables.table import Table
from jobs.formats.tables.writing import write_csv

__all__ = ["Table", "read_table", "write_csv"]
