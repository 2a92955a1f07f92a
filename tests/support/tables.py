"""Small tables in the formats that are not text."""

import io

import xlsxwriter


def workbook(*sheets, stray=None):
    """Each sheet is a list of rows. `stray` is a cell, such as H3, that gets a note."""
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"default_date_format": "dd/mm/yyyy"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if stray:
                sheet.write(stray, "checked")
    return stream.getvalue()


def parquet(frame):
    stream = io.BytesIO()
    frame.write_parquet(stream)
    return stream.getvalue()
