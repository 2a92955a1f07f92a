"""Sets a headline as one CSV table, in which no cell is a formula."""

from jobs.formats.tables import write_csv
from jobs.paper.headline import Headline
from jobs.paper.text import one_line


def csv_of(headline: Headline) -> str:
    """Each row has the bundle's id, since rows get copied out. The first also has the prose."""
    prose = [headline.methods, " ".join(headline.notes)]
    lines = [[*headline.columns, "bundle id", "methods paragraph", "notes on the table"]]
    for cells in headline.rows or [[""] * len(headline.columns)]:
        lines.append([*cells, headline.bundle, *prose])
        prose = ["", ""]
    columns, *rows = [list(map(one_line, cells)) for cells in lines]
    return write_csv(columns, rows).decode()
