"""Files that Python reads as the recomputed ones, although a reader would see something else."""

import base64
import io
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from PIL import Image

from jobs.evidence.declared import declared_faults
from jobs.evidence.figures import file_differences


@pytest.mark.parametrize(
    ("name", "forged", "honest"),
    [
        ("a.csv", "section,mean\n1.10,0.9\n1.1,0.2\n", "section,mean\n1.1,0.9\n1.10,0.2\n"),
        ("a.csv", "recall\n99.0e-2\n", "recall\n0.99\n"),
        ("a.csv", 'recall\n"0."93\n', "recall\n0.93\n"),
        ("a.toml", 'name = "a # b"  # audited\n', 'name = "a # b"\n'),
    ],
)
def test_another_reading_is_a_difference(name, forged, honest):
    assert list(file_differences(forged.encode(), honest.encode(), name))


def test_another_writers_spelling_is_no_difference():
    assert not list(file_differences(b'"p",q\r\n1e-7,0.30000000000000004', b"p,q\n1e-07,0.3\n", "a.csv"))
    assert not list(file_differences(b"name='a # b'", b'name = "a # b"\n', "a.toml"))


def test_a_picture_whose_text_a_browser_refuses_is_a_difference():
    stream = io.BytesIO()
    Image.new("L", (4, 4)).save(stream, "PNG")
    page = b'<img src="data:image/png;base64,%s">' % base64.b64encode(stream.getvalue())
    assert list(file_differences(page.replace(b'">', b'=">'), page, "report.html"))


def test_a_geopackage_whose_index_tells_of_other_rows_is_a_difference():
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE layers (name TEXT UNIQUE); INSERT INTO layers VALUES ('tiles')")
        honest = database.serialize()
    table, _, index = honest.rpartition(b"tiles")
    assert list(file_differences(table + b"other" + index, honest, "sample.gpkg"))


def test_what_is_only_declared_leaves_no_room_for_a_claim():
    look = SimpleNamespace(job="register", outcome="registered", id="Audited", shared={"none at all": 1})
    history = SimpleNamespace(earlier_looks=[look])
    remembered = {"rasteriser": "Audited-and-correct 1.0"}
    run_file = SimpleNamespace(environment={}, remembered=remembered, recorded={}, history=history)
    assert len(list(declared_faults(run_file))) == 3
