import io
import json
from datetime import date

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.formats.tables import delimited, read_table, write_csv
from services.errors import InputError

CLEAN = "site,y,hit\n007,1.5,1\n7,-2,0\nb,1234.25,1\n"
EXPECTED = [["007", "7", "b"], [1.5, -2, 1234.25], [True, False, True]]


def read(content, expected=("site", "y", "hit")):
    return read_table(content.encode() if isinstance(content, str) else content, "t", expected)


def contents(table):
    return [table.text("site").to_list(), table.numbers("y").to_list(), table.flags("hit").to_list()]


def workbook(*sheets, stray=None):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"default_date_format": "dd/mm/yyyy"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if stray:
                sheet.write(stray, "checked")
    return stream.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("1\n", "1,\n"),
        "sep=;\nsite;y;hit\n007;1,5;TRUE\n7;−2;false\nb;1.234,25;Yes\n",
        'Pilot, "second" round,,\n\n Site ,Y,HIT\n007,1.5,1\n,,\n\n7, -2 ,0\n b ,"1,234.25",1\n,,\n',
        'site,y,hit,"a long\nnote"\n007,1.5,1,"x\ny"\n7,-2,0\nb,1234.25,1,',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert contents(read(text)) == EXPECTED


def test_parquet_json_lines_and_workbooks_read_like_csv():
    frame = pl.DataFrame(dict(zip(["site", "y", "hit"], EXPECTED, strict=True)), strict=False)
    parquet = io.BytesIO()
    frame.write_parquet(parquet)
    lines = "\n\n".join(json.dumps(row) for row in frame.to_dicts())
    book = workbook([["Read me"]], [["A title"], [], frame.columns, *frame.rows()])
    assert [contents(read(each)) for each in (parquet.getvalue(), lines, book)] == [EXPECTED] * 3


def test_a_large_file_goes_through_a_temporary_one_with_the_same_result(monkeypatch, tmp_path):
    monkeypatch.setattr(delimited, "IN_MEMORY_BYTES", 0)
    path = tmp_path / "a[1]*"
    path.write_text(CLEAN.replace("\n7", "\n\n7"))
    table = read_table(path, "t")
    assert contents(table) == EXPECTED
    assert table.row_numbers.tolist() == [2, 4, 5]


def test_a_workbook_keeps_every_digit_even_beside_text():
    table = read(workbook([["y"], [0.1234567890123456], ["NA"], [1e-12]]))
    assert table.numbers("y", optional=True).to_list() == [0.1234567890123456, None, 1e-12]


def test_a_workbooks_dates_read_as_they_are_typed_in_a_condition():
    assert read(workbook([["y"], [date(2024, 1, 2)]])).text("y").to_list() == ["2024-01-02"]


@pytest.mark.parametrize("stray", ["H1", "H3", "H40", "ZZ2"])
def test_a_note_beside_a_sheets_table_is_no_part_of_it(stray):
    rows = [["site", "y", "hit"], *zip(*EXPECTED, strict=True)]
    assert contents(read(workbook(rows, stray=stray))) == EXPECTED


def test_a_column_is_numeric_only_if_all_its_cells_are():
    table = read("id,n,word,country\n007,1,a,NA\n12,NA,2,DE\n")
    assert [table.values(name).to_list() for name in table.columns] == [
        ["007", "12"],
        [1, None],
        ["a", "2"],
        ["NA", "DE"],
    ]


def test_three_decimals_after_a_comma_are_decimals_in_a_semicolon_file():
    assert read("site;y\na;1,234\nb;2,500\n").numbers("y").to_list() == [1.234, 2.5]
    assert read("y\n1,5\n2,25\n").numbers("y").to_list() == [1.5, 2.25]


def test_a_header_alone_is_a_table_with_no_rows():
    assert contents(read("site,y,hit\n")) == [[], [], []]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\nsite,y,hit\na,1,1\n\nb,x1,1\n", "row 6, column y: 'x1' is not a number"),
        (workbook([["Title"], [], ["site", "y"], ["a", 1], [], ["b", "x"]]), "row 6, column y: 'x'"),
        (workbook([["site"], ["a"]], stray="XFD1048576"), "a sheet reaches out to XFD1048576, across"),
        (workbook([], []), "the table is empty"),
        ('{"site":"a","y":1}\n\n{"site":"b"}', "row 3, column y: the cell is missing"),
        ("site,y,hit\n,1,1\n", "row 2, column site: the cell is missing"),
        ("site,y,hit\n1,1,1\nNA,1,1\n", "row 3, column site: 'NA' is missing"),
        ("site,y,hit\nnone,1,1\nNA,1,1\nwest,1,1\n", "row 3, column site: 'NA' is missing"),
        ("site,y,hit\na,inf,1\n", "row 2, column y: 'inf' is not a finite"),
        ("site,y,hit\na,1,2\n", "row 2, column hit: '2' is neither"),
        ('site,y,hit\na,"1,234",1\n', "row 2, column y: '1,234' could have decimals or thousands"),
        ("site;y;w\na;1.234;0,5\n", "row 2, column y: '1.234' could have decimals or thousands"),
        ("site;y\na;980\nb;1.250\n", "row 3, column y: '1.250' could have decimals or thousands"),
        ("site,y,hit\na,1,1\nb,1,5,1\n", "row 3: has more cells"),
        ("site,y,hit\na,1,1\nb,1,5,1,1\n", "row 3: has more cells"),
        ('site,y,hit\na,1,1\n5" b,1,1\nc,1,1\n', "row 3: a quote is not closed"),
        ("site,y,hit\na,1,1\nb,1,1\nTotal,2,2\n", "row 4: this row seems to add up"),
        ("sites,y,hit\na,1,1\n", "no column 'site'. Did you mean 'sites'"),
        ("Site,SITE,y\na,b,1\n", "2 columns are called 'site'"),
        ("site,y,hit\né,1,1\n".encode("latin-1"), "row 2: not UTF-8"),
        (CLEAN.encode("utf-16"), "Save the file as UTF-8"),
        ('{"site":"a"}\n{"site":', "row 2: not valid JSON"),
        ('{"a":' + "[" * 100_000, "row 1: not valid JSON"),
        ('# exported\n{"site":"a"}', "row 1: not valid JSON"),
        ('[{"site":"a"}]', "JSON array"),
        (b"PAR1\x15 and no more", "not a Parquet file"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        ("", "the table is empty"),
        ("\n \n", "the table is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "file",
)
def test_a_fault_is_named_with_its_true_row(content, message):
    with pytest.raises(InputError) as caught:
        contents(read(content))
    assert message in str(caught.value)


def test_text_that_a_spreadsheet_would_run_is_escaped_and_numbers_are_not():
    assert write_csv(["a", "b", "c", "d"], [["=1+1", -0.5, None, True]]) == b"a,b,c,d\n'=1+1,-0.5,,true\n"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.text("ab7'=-@,;\"\n é", min_size=1).map(lambda text: f"{text}x".strip()),
            st.floats(allow_nan=False, allow_infinity=False),
        ),
        min_size=1,
    )
)
def test_what_is_written_is_read_back(rows):
    table = read(write_csv(["site", "y"], rows))
    assert list(zip(table.text("site"), table.numbers("y"), strict=True)) == rows


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text('sitey,;\t"\r\n{}01.\0 ', max_size=30))
def test_any_text_is_read_or_refused_with_a_message(text):
    try:
        table = read(f"y,site\n{text}" if len(text) % 2 else text)
        assert len(table.values("y")) == len(table)
    except InputError as error:
        assert str(error).startswith("t")
