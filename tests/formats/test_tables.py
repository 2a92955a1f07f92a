import csv
import gzip
import io
import json
import lzma
from datetime import date

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.formats.tables import delimited, read_table, reading, write_csv
from services.errors import InputError
from tests.support.tables import parquet, workbook

CLEAN = "site,y,hit\n007,1.5,1\n7,-2,0\nb,1234.25,1\n"
EXPECTED = [["007", "7", "b"], [1.5, -2, 1234.25], [True, False, True]]


def read(content, expected=("site", "y", "hit")):
    return read_table(content.encode() if isinstance(content, str) else content, "t", expected)


def contents(table):
    return [table.text("site").to_list(), table.numbers("y").to_list(), table.flags("hit").to_list()]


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


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_json_and_workbooks_read_like_csv_gzipped_or_not(pack):
    frame = pl.DataFrame(dict(zip(["site", "y", "hit"], EXPECTED, strict=True)), strict=False)
    lines = "\n\n".join(json.dumps(row) for row in frame.to_dicts())
    array = "\ufeff" + json.dumps(frame.to_dicts(), indent=2)
    book = workbook([["Read me"]], [["A title"], [], frame.columns, *frame.rows()])
    for content in (CLEAN.encode(), parquet(frame), lines.encode(), array.encode(), book):
        assert contents(read(pack(content))) == EXPECTED


def test_every_member_of_a_gzip_file_is_read():
    assert contents(read(gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()))) == EXPECTED


def test_a_gzipped_table_is_refused_past_its_limit_and_read_once_unpacked(monkeypatch):
    monkeypatch.setattr(reading, "MAX_UNPACKED_BYTES", len(CLEAN) - 1)
    with pytest.raises(InputError, match=r"unpacks to over the limit .* Unpack it first"):
        read(gzip.compress(CLEAN.encode()))
    assert contents(read(CLEAN)) == EXPECTED


def test_nested_fields_are_columns_with_dotted_names():
    rows = [{"Model": {"a": {"score": 0.5}, "id": "x"}}, {"Model": {"a": None, "id": "y"}}, {"Model": None}]
    for content in (json.dumps(rows), "\n".join(map(json.dumps, rows)), parquet(pl.DataFrame(rows))):
        table = read(content, expected=["model.a.score", "model.id"])
        assert table.numbers("model.a.score", optional=True).to_list() == [0.5, None, None]
        assert table.text("model.id", optional=True).to_list() == ["x", "y", None]
        with pytest.raises(InputError, match=r"Did you mean 'Model\.a\.score'"):
            table.require("model.a.scor")


def test_a_key_with_a_dot_wins_over_a_nested_field():
    rows = [{"a": {"b": 1}, "a.b": 2}] * 2
    for content in (json.dumps(rows), parquet(pl.DataFrame(rows))):
        assert read(content, expected=["a.b"]).numbers("a.b").to_list() == [2, 2]


def test_a_nested_field_that_nobody_asks_for_may_have_any_number_of_keys():
    rows = [{"y": 1, "words": dict.fromkeys(range(25_000))}]
    assert read(json.dumps(rows)).numbers("y").to_list() == [1]


def test_a_column_in_brackets_does_not_make_a_file_json():
    assert read("[id],y\na,1\n").numbers("y").to_list() == [1]


def stored_with_types(cells):
    rows = [{"y": cell} for cell in cells]
    yield workbook([["y"], *([cell] for cell in cells)])
    yield json.dumps(rows)
    yield "\n".join(map(json.dumps, rows))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["2,5", 1.125], [2.5, 1.125]),
        ([-1.125, " 2,5 ", 0.5, 7, True], [-1.125, 2.5, 0.5, 7, 1]),
        ([1.125, "2,5E0 ", "."], [1.125, 2.5, None]),
        ([1.125, "1.234.567"], [1.125, 1234567]),
        ([1.125, "1.234,5", "1.125"], [1.125, 1234.5, 1125]),
        ([1.125, "1,234.5", "NA"], [1.125, 1234.5, None]),
    ],
)
def test_a_stored_number_is_never_read_with_the_decimal_mark_of_the_text_beside_it(cells, numbers):
    for content in stored_with_types(cells):
        assert read(content).values("y").to_list() == numbers


def test_a_stored_number_says_nothing_about_the_text_beside_it():
    for content in stored_with_types([1.5, "1,125"]):
        with pytest.raises(InputError, match=r"'1,125' could have decimals or thousands\. Store it as a"):
            read(content).numbers("y")


@pytest.mark.parametrize("code", [".", ".a", ".Z", "._", " . ", "#NULL!", "<Null>"])
@pytest.mark.parametrize("values", [["1", "-2.5"], ["1", "2,5"], ["yes", "no"], ["2024-01-02", "2024-02-03"]])
def test_a_statistics_packages_code_is_missing_among_what_it_stores_as_numbers(code, values):
    table = read("".join(f"{cell};1\n" for cell in ["y", code, *values]))
    assert table.text("y", optional=True).to_list() == [None, *values]
    assert table.values("y").is_null().to_list() == [True, False, False]
    assert table.values("y").dtype == (pl.String if values[0].startswith("2024") else pl.Float64)


@pytest.mark.parametrize("values", [[".c", ".h"], [".c", ".txt", "."], ["the", "end", "."], ["a", ".a", "1"]])
def test_a_dot_among_words_is_a_value(values):
    table = read("\n".join(["y", *values]))
    assert table.text("y").to_list() == table.values("y").to_list() == values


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
        ('site,y,hit\n"Big" north,1,1\nb,1,1\nc,1,1\n', "row 2: a quote is not closed"),
        ("site,y,hit\na,50%,1\n", "0.5 for 50%"),
        ("site,y,hit\na,1,1\nb,1,1\nTotal,2,2\n", "row 4: this row seems to add up"),
        ("sites,y,hit\na,1,1\n", "no column 'site'. Did you mean 'sites'"),
        ("Site,SITE,y\na,b,1\n", "2 columns are called 'site'"),
        ("site,y,hit\né,1,1\n".encode("latin-1"), "row 2: not UTF-8"),
        (CLEAN.encode("utf-16"), "Save the file as UTF-8"),
        ('{"site":"a"}\n{"site":', "row 2: not valid JSON"),
        ('{"a":' + "[" * 100_000, "row 1: not valid JSON"),
        ('# exported\n{"site":"a"}', "row 1: not valid JSON"),
        ('[{"site":"a","y":1},\n{"site":"b","y":"x"}]', "row 2, column y: 'x' is not a number"),
        ('[{"site":"a"},\n{"site":}]', "line 2, column 9: not valid JSON"),
        ('[{"site":"a"}]\n[{"site":"b"}]', "line 2, column 1: not valid JSON"),
        ('[{"y":1,"y":2}]', "the key 'y' appears twice"),
        ('[["site","y"],["a",1]]', "row 1: not a JSON object"),
        ('{"site":{"0":"a"},"y":{"0":1}}', 'orient="records"'),
        ('{"data":[{"site":"a"}]}', "the whole table inside it"),
        ('```json\n[\n {\n  "site": "a"}]', "row 1: not valid JSON"),
        ("[]", "the table is empty"),
        ("site;y;w\na;1,125;0,5\nb;2.5;1,5\n", "row 2, column y: '1,125' could have decimals or thousands"),
        ('site,y,w\na,1.125,0.5\nb,"2,5",1.5\n', "row 2, column y: '1.125' could have decimals or thousands"),
        (gzip.compress(CLEAN.encode())[:-9], "the gzip file is damaged"),
        (gzip.compress(gzip.compress(CLEAN.encode())), "compressed twice"),
        (lzma.compress(CLEAN.encode()), "Unpack it first"),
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


@given(st.lists(st.text('a=+-@,;"\t\r\n ', max_size=8), min_size=2, max_size=3))
def test_no_text_starts_a_row_or_a_formula(cells):
    written = write_csv(cells, [cells]).decode()
    rows = list(csv.reader(io.StringIO(written, newline="")))
    assert [[cell.removeprefix("'") for cell in row] for row in rows] == [cells, cells]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in rows[1])


def test_a_formula_after_another_separator_is_quoted():
    assert write_csv(["a", "b"], [["x;=1+1", 1], ["x; y", 2]]) == b'a,b\n"x;=1+1","1"\nx; y,2\n'


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.text("ab7'=-@,;\"\r\n é", min_size=1).map(lambda text: f"{text}x".strip()),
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


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", "|") + "(3 rows)\n",
        CLEAN.replace("hit\n", "hit\n----,-,---\n") + "\n(3 rows affected)\n",
        CLEAN.replace("hit\n", "hit\n----,-,---\n"),
        CLEAN.replace(",", " | ").replace("hit\n", "hit\n-----+---+----\n") + "(3 rows)\n",
        CLEAN + "\x1a",
    ],
)
def test_what_a_databases_client_writes_around_the_rows_is_no_data(content):
    assert contents(read(content)) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        "| id | y |\n|---:|:--|\n| 1 | hit |\n| 2 | miss |\n",
        "+---+---+\n| id | y |\n+---+---+\n| 1 | hit |\n| 2 | miss |\n+---+---+\n2 rows in set (0.00 sec)\n",
        "Respondent ID,Collector ID,y\n,,Response\n1,9,hit\n2,9,miss\n",
        "Respondent ID,Collector ID,y\n1,9,hit\n2,9,miss\n",
    ],
)
def test_markdown_mysql_and_surveymonkey_give_only_their_data(content):
    assert read(content, ["y"]).text("y").to_list() == ["hit", "miss"]


def test_dashes_for_no_answer_are_a_row():
    assert len(read("a,b\n-,-\nx,y\n", ["a"])) == 2


@pytest.mark.parametrize("header", ["site,hit,y", "\ufeffhit,site,y", "site,hit,age"])
def test_files_that_were_joined_with_their_columns_in_another_order_are_refused(header):
    with pytest.raises(InputError, match="row 5: is a second header, with the columns in another order"):
        read(f"{CLEAN}{header}\nc,1,2\n")


@pytest.mark.parametrize(
    "content",
    ["home,away\naway,home\nhome,away\nx,y\n", "a,b\nb,a\nc,c\nc,c\n", "one,two\ntwo,x\nx,x\nx,x\n"],
)
def test_values_that_are_also_names_of_columns_are_no_header(content):
    assert len(read(content, [])) == 3


@pytest.mark.parametrize("method", ["text", "numbers", "flags"])
def test_no_job_reads_a_merged_cell_as_empty_or_a_bare_formula_as_zero(method):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["y", "hit", "site"])
        sheet.write_column(1, 0, [1, 0])
        sheet.write_column(1, 1, ["=A2", "=A3"])
        sheet.merge_range("C2:C3", 1)
    read_column = getattr(read(content.getvalue()), method)
    assert len(read_column("y")) == 2
    with pytest.raises(InputError, match="row 2, column hit: the cell is a formula that was never"):
        read_column("hit", optional=True)
    with pytest.raises(InputError, match="row 3, column site: the cell is empty, since it is merged"):
        read_column("site", optional=True)


def test_no_job_reads_half_of_a_key_that_has_two_spellings():
    table = read(b'{"site": "a", "y": 1}\n{"site": "b", "Y": 2}\n')
    with pytest.raises(InputError, match="column y: some rows have it under another spelling"):
        table.numbers("y", optional=True)
