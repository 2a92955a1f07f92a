"""What every job's reader of tables refuses or points out, and what it must go on reading."""

import io

import polars as pl
import pytest
import xlsxwriter

from jobs.bootstrap import estimate
from jobs.formats.columns import cells_of
from jobs.formats.tables import doubts, read_table
from services.errors import InputError
from tests.support.tables import parquet


@pytest.mark.parametrize(
    "text",
    [
        '"id","lon","lat","note"\n"3",1,7.1,50.7,\n"9",2,7.2,50.8,\n',
        "A title\r\nid,lon,lat,note\r\n1,11,7.1,50.7,\r\n2,12,7.2,50.8,\r\n",
    ],
)
def test_row_names_over_an_empty_last_column_are_refused(text):
    with pytest.raises(InputError, match="as R writes it"):
        read_table(text.encode(), "t", ["lon", "lat"])


@pytest.mark.parametrize(
    "text",
    [
        "id,lon,lat,note\n1,7.1,50.7,a,\n2,7.2,50.8,b,\n",
        "site,lon,lat,note\n14,7.1,50.7,a,\n15,7.2,50.8,b,\n",
        "site,lon,lat\n1,7.1,50.7,\n2,7.2,50.8,\n",
        '"","lon","lat","note"\n"1",7.1,50.7,\n"2",7.2,50.8,\n',
    ],
)
def test_a_spare_separator_is_not_taken_for_row_names(text):
    assert read_table(text.encode(), "t", ["lon", "lat"]).numbers("lon").to_list() == [7.1, 7.2]


def test_a_float32_is_sliced_as_the_number_that_it_shows():
    frame = pl.DataFrame({"cloud": pl.Series([0.7, None, 1e-9, 3], dtype=pl.Float32)})
    assert cells_of(read_table(parquet(frame), "t"), "cloud") == [0.7, None, 1e-9, 3]


@pytest.mark.parametrize(
    ("ids", "codes"),
    [
        (["a", "b", "007", "123E17", "1e5", None], []),
        (["D1", "d1"], ["table-alike-ids"]),
        (["d1", "N/A"], ["table-marker-as-id"]),
        (["2,02307E+13"], ["table-rounded-id"]),
    ],
)
def test_ids_that_may_split_or_join_clusters_are_pointed_out(ids, codes):
    assert [note.code for note in doubts.of_ids("t", "device", ids)] == codes


def test_bootstrap_points_out_a_rounded_id_too():
    table = {"user": ["1.23457E+17", "1.23458E+17"] * 2, "y": [1, 0, 0, 1]}
    found = estimate(table, {"it": {"kind": "mean", "y": "y"}}, cluster="user", resamples=20)["it"]
    assert "table-rounded-id" in [note["code"] for note in found.warning_codes]


def test_a_rare_level_of_a_score_is_no_code():
    assert doubts.of_measurements("t", pl.Series("A", [0.0, 1.0] * 20 + [2.0]), optional=True) == []


def test_hidden_rows_are_counted():
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["id", "a", "b", "c"])
        sheet.set_row(2, options={"hidden": True})
    [note] = doubts.of_sheet(read_table(stream.getvalue(), "t"))
    assert note.values == {"table": "t", "rows": 1, "first": 3}
