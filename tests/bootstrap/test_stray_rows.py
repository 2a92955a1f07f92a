"""Rows that are no records are refused by number, and true records are not, however odd they look."""

import random
import re
import zipfile
from datetime import time

import pandas as pd
import pytest
import xlsxwriter

from benchmarks import stray_rows
from jobs.bootstrap import estimate
from jobs.formats.tables import read_table
from jobs.formats.tables.strays import excerpt, find_strays
from services.errors import InputError

HEADER = "id,site,answer,kg\n"
ROWS = ["1,north,yes,12\n", "2,north,no,7\n", "3,north,yes,31\n", "4,south,yes,5\n", "5,south,no,18\n"]
ROWS += ["6,south,no,9\n", "7,south,yes,22\n", "8,south,yes,13\n"]
NORTH, SOUTH = "".join(ROWS[:3]), "".join(ROWS[3:])
BODY = NORTH + SOUTH


def mean(table, y="answer = 'yes'", **options):
    return estimate(table, {"it": {"kind": "mean", "y": y}}, resamples=20, **options)["it"]


def codes(result):
    return [note["code"] for note in result.warning_codes]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "t.csv").write_text(text)
        return tmp_path / "t.csv"

    return save


@pytest.mark.parametrize(
    ("body", "rows"),
    [
        (",,,kilos\n" + BODY, "2"),
        ("Nr,Ort,Rauchen Sie?,Gewicht\nV1,V2,V3,V4\n" + BODY, "2,3"),
        (NORTH + "\ufeffID,Site,Answer,KG\n" + SOUTH, "5"),
        ("North\n" + NORTH + "South\n" + SOUTH, "2,6"),
        (BODY + "\nQuelle: Amt\n2024-05-01\n", "11,12"),
        (BODY + ",,,117\n", "10"),
        (BODY + "9,Yhteensä,,117\n", "10"),
        (BODY + "Total,,,117\nKeskiarvo,,,14.6\nSD,,,8.7\n", "10,11,12"),
        ("Итого,,,117\n" + BODY, "2"),
        (NORTH + ",north,,50\n" + SOUTH + ",south,,67\n,,,117\n", "5,11,12"),
        ("Σ,north,,50\n" + NORTH + "Σ,south,,67\n" + SOUTH, "2,6"),
        (BODY + "Σ,north,,50\nΣ,south,,67\n", "10,11"),
        (NORTH + "World,,,117\n" + SOUTH, "5"),
        (BODY + "Summa,,,99\n", "10"),
    ],
    ids=range(14),
)
def test_a_row_that_is_no_record_is_refused_and_the_advice_gives_the_right_figure(saved, body, rows):
    table = saved(HEADER + body)
    with pytest.raises(InputError, match=f"--skip-row {rows}\\. "):
        mean(table)
    found = mean(table, skip_row=rows)
    assert (found.estimate, found.rows) == (5 / 8, 8)


@pytest.mark.parametrize(
    "text",
    [
        HEADER + BODY + "9,,,\n",
        HEADER + BODY + "9,west,Prefer not to say,refused\n",
        HEADER + BODY + "8b,south,no,<5\n",
        "name,x,y\nAnn Lee,1,2\nBo Chen,2,2\nCy Young,0,1\nDi Fox,,\n",
        "g,x,y\na,1,10\nb,2,20\nc,3,30\n",
        "g,y\na,2\nb,1\nc,4\nd,7\n",
        "code,y\n11,1\nX,0\n12,1\n14,1\nother,0\n",
        "g,y\na,1\ng,0\na,1\n",
        "home,away\nx,home\nhome,away\naway,away\nhome,x\n",
        "code,y\n101,3\n102,1\n205,4\n310,1\n400,5\n410,2\nother,5\n",
        "g,y\n" + "a,2\nb,3\nc,5\n" * 6,
        "y\n1e308\n1e308\n1\n1e308\n",
    ],
    ids=range(12),
)
def test_an_unusual_record_needs_no_flag(text):
    assert not any(stray.is_certain for stray in find_strays(read_table(text.encode(), "t")))


def test_a_name_in_a_series_of_ids_counts_with_a_warning_unless_it_could_be_a_summary(saved):
    series = "m1,0.7\nm2,0.8\nm3,0.75\nm4,0.9\nm5,0.85\n"
    for body in ("baseline,0.5\n" + series, series + "baseline,0.5\n"):
        found = mean(saved("model,y\n" + body), "y")
        assert found.estimate == pytest.approx(0.75) and "doubtful-row" in codes(found)
    for summary in ("Keskiarvo,0.81\n", "Yhteensä,3.2\n"):  # a weighted mean, and a total that is out of date
        with pytest.raises(InputError, match="--skip-row 7"):
            mean(saved("model,y\n" + series + summary), "y")


def test_seeded_tables_of_records_nearly_all_pass_and_are_refused_with_a_total():
    refused = 0
    for seed in range(15):
        header, rows = stray_rows.records(random.Random(seed))
        refused += stray_rows.is_refused(header, rows)
        if len(rows) >= 12:
            assert stray_rows.is_refused(header, [*rows, stray_rows.summary(header, rows, None, sum)])
    assert refused <= 1  # one table has no ids, and ends with a remark alone, which could as well be a note


def test_no_real_table_has_a_stray_row(shared_data):
    paths = list(shared_data.rglob("*.csv"))
    assert paths
    assert [path for path in paths if find_strays(read_table(path, path.name))] == []


def test_a_total_is_refused_wherever_an_estimate_counts_it(saved):
    table = saved(HEADER + BODY + "All,,,117\n")
    for options in ({"by": "site"}, {"where": "kg > 6"}):
        with pytest.raises(InputError, match="row 10: seems to be no record, since it has the sum"):
            mean(table, "kg", **options)
    assert mean(table, "kg", where="id <> 'All'").estimate == 117 / 8
    assert mean(table, "kg", keep_row=10).estimate == 26


def test_a_sum_that_may_be_chance_counts_with_a_warning_until_it_is_confirmed():
    table = {"y": [1, 2, 4, 4, 11]}
    assert "doubtful-row" in codes(mean(table, "y"))
    assert "doubtful-row" not in codes(mean(table, "y", keep_row=[5]))


@pytest.mark.parametrize("how", ["sum", "mean"])
def test_a_frames_margin_is_found_though_its_label_is_in_the_index(saved, how):
    frame = pd.read_csv(saved(HEADER + BODY), dtype={"id": float, "kg": float})
    frame.loc["margin"] = frame.agg(how, numeric_only=True)
    with pytest.raises(InputError, match="--skip-row 9"):
        mean(frame, "kg")


def test_a_large_table_is_searched_at_its_ends_and_in_its_first_column(saved, monkeypatch):
    monkeypatch.setattr(excerpt, "MOST_CELLS", 400)
    with pytest.raises(InputError, match="--skip-row 162,323"):
        mean(saved(HEADER + BODY * 20 + HEADER + BODY * 20 + f"1,north,no,{117 * 40}\n"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skip_row": 1}, "no such row of data"),
        ({"keep_row": "4-2"}, "give a row's number"),
        ({"skip_row": "2-999999999"}, "over the limit"),
        ({"skip_row": 3, "keep_row": "2-4"}, "Row 3 is in both"),
    ],
)
def test_a_wrong_row_number_is_refused(saved, options, message):
    with pytest.raises(InputError, match=message):
        mean(saved(HEADER + BODY), **options)


def test_the_command_records_the_rows_that_were_named_and_recomputes(jobs):
    (jobs.folder / "t.csv").write_text(HEADER + ",,,kilos\n" + BODY + "Total,,,3\n")
    command = ["submit", "bootstrap", "t.csv", "--total", "kg", "--resamples", 20, "--out", "o", "--json"]
    report = jobs(*command, "--skip-row", 2, "--keep-row", 11).json()
    assert report["estimates"]["total_kg"]["estimate"] == 120
    assert (report["design"]["skip_rows"], report["design"]["keep_rows"]) == ([2], [11])
    jobs("verify", "o", "--recompute")


def test_row_names_that_an_empty_last_column_hides_are_refused(saved):
    rows = '"1"\t1\t0\t\n"2"\t1\t1\t\n'
    with pytest.raises(InputError, match="give that column a name in the header"):
        mean(saved('"x"\t"y"\t"note"\n' + rows), "y")
    assert mean(saved('row\t"x"\t"y"\t"note"\n' + rows), "y").estimate == 0.5
    assert mean(saved("id,y\n1,1,\n2,0,\n3,1,\n4,1,\n"), "y").estimate == 0.75
    assert mean(saved("g,y\na,1,\na,0,\n"), "y").estimate == 0.5
    assert mean(saved("model,y\nm1,0.25,\nm2,0.75,\n"), "y").estimate == 0.5
    with pytest.raises(InputError, match="give that column a name in the header"):
        mean(saved('"x"\t"y"\t"note"\n' + rows), "note")


@pytest.fixture
def book(tmp_path):
    """On its second sheet, from column B: a merged site, a formula with XlsxWriter's 0, and a hidden row."""
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as workbook:
        workbook.add_worksheet().merge_range("D2:D3", "Read me")
        sheet = workbook.add_worksheet("R&D")
        sheet.write_row("B1", ["site", "twice", "y"])
        sheet.merge_range("B2:B3", "north")
        sheet.write_column("C2", [2, "=D3*2"])
        sheet.write_column("D2", [1, 2])
        sheet.set_row(2, options={"hidden": True})
    return tmp_path / "t.xlsx"


def test_cells_that_a_workbook_lacks_are_refused_only_in_the_columns_that_are_read(book):
    with pytest.raises(InputError, match="row 3, column site: the cell is empty, since it is merged"):
        mean(book, "y", by="site")
    with pytest.raises(InputError, match="row 3, column twice: the cell is a formula that was never"):
        mean(book, "twice")
    found = mean(book, "y")
    assert found.estimate == 1.5 and "hidden-rows" in codes(found)


@pytest.mark.parametrize("result", [b"<v></v>", b"<v/>", b""])
def test_a_formula_with_no_result_is_no_missing_value(book, result):
    other = book.with_name("other.xlsx")
    with zipfile.ZipFile(book) as source, zipfile.ZipFile(other, "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(rb"</f><v>0</v>", b"</f>" + result, source.read(name)))
    with pytest.raises(InputError, match="never calculated"):
        mean(other, "twice", where="twice IS NOT NULL")


def test_a_workbooks_times_of_day_compare_as_times(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "hh:mm"}) as workbook:
        workbook.add_worksheet().write_column("A1", ["at", time(0), time(6), time(9, 30), time(12)])
    assert mean(tmp_path / "t.xlsx", "at >= '09:30'").estimate == 0.5
    with pytest.raises(InputError, match="as they are written: '09:30:00'"):
        mean(tmp_path / "t.xlsx", "at > '09:30'")
    assert mean(tmp_path / "t.xlsx", "at > '09:30:00'").estimate == 0.25


def test_ordered_categories_are_not_compared_by_the_alphabet():
    levels = pd.Categorical(["low", "mid", "high", "high", None], ["low", "mid", "high"], ordered=True)
    with pytest.raises(InputError, match="not in their own order"):
        mean({"y": levels}, "y >= 'mid'")
    assert mean({"y": levels}, "y IN ('mid', 'high')", where="y IS NOT NULL").estimate == 0.75


def test_a_key_in_two_spellings_is_not_read_in_one(saved):
    with pytest.raises(InputError, match="under another spelling"):
        mean(saved('{"y": 1}\n{"Y": 0}\n'), "y", where="y IS NOT NULL")
