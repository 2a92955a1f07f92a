"""Users' tables as people save them (CSV, TSV, Parquet, JSON, xlsx), and CSV out again.

table = read_table(path, "manifest.csv", expected=["clip_id", "pi"])
table.require("clip_id", "pi")
clip_ids, pi = table.text("clip_id"), table.numbers("pi")
table.refuse((pi <= 0) | (pi > 1), "pi", "is outside (0, 1]. Give the inclusion probability.")
"""

from typing import TYPE_CHECKING

from jobs.formats.tables.writing import write_csv

__all__ = ["Table", "read_table", "write_csv"]

if TYPE_CHECKING:
    from jobs.formats.tables.reading import read_table
    from jobs.formats.tables.table import Table
else:

    def __getattr__(name: str) -> object:
        """A process that only writes CSV is spared the import of polars."""
        if name not in __all__:
            raise AttributeError(name)
        from jobs.formats.tables import reading

        return getattr(reading, name)
