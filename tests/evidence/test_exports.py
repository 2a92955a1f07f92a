"""Bundles that release 0.1.0 made from synthetic exports of other programs, which it misread.

Each is named after the erratum that it meets. If a test fails, never make the archives again.
"""

import tarfile
from pathlib import Path

import pytest

ARCHIVES = ["exports-0.1.0.tar.xz", "misread-0.1.0.tar.xz", "misread-study-0.1.0.tar.xz"]
TOLD = {
    "client-rows-as-data.psql": "estimate: is 0.4, and recomputes as 0.5",
    "client-rows-as-data.sqlcmd": "and recomputes as 0.5",
    "header-rows-as-data": "and recomputes as 0.5",
    "missing-code-as-value": "estimate: is 0.4, and recomputes as 0.5",
    "reordered-header": "row 6: is a second header",
    "id-written-twice": "has both '1' and '1.0'",
    "totals-as-data": "row 6: seems to be no record",
    "ratings-out-of-order": "R3's answer about clip c0",
    "ratings-out-of-order.state": "R1's answer about clip c0",
    "none-or-unsure-as-event.placeholder": "'choose an option' may mean none",
    "none-or-unsure-as-event.numbered": "event: is '1', and recomputes as '0'",
    "cells-misread.merged": "it is merged into A2:A5",
    "cells-misread.formula": "a formula that was never calculated",
    "cells-misread.row-names": "each row has one cell more than the header",
    "cells-misread.keys": "some rows have it under another spelling",
    "cells-misread.ordered": "compared by the alphabet",
    "cells-misread.times": "Write '09:30' as they are written: '09:30:00'",
    "cells-misread.ids": "different ids of over 15 digits",
    "cells-misread.classes": "'0' is not 'tensor(0)'",
    "cells-misread.manifest": "manifest, row 2, column calibration: the cell is a formula",
    "time-as-date": "estimate: is 0.5, and recomputes as 0.25",
    "rows-within-quotes": "row 3: a quote joins 4 rows into one",
    "ink-wrong-way-round": "once it is mirrored top to bottom",
}


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("misread")
    for name in ARCHIVES:
        with tarfile.open(Path(__file__).with_name(name)) as archive:
            archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("name", TOLD)
def test_a_bundle_of_a_misread_export_is_told_which_figure_and_why(jobs, bundles, name):
    verdict = jobs("verify", bundles / name, "--recompute", "--json", "--page", "fresh.html", code=3).json()
    assert {told["erratum"] for told in verdict["errata"]} == {name.partition(".")[0]}
    assert any(TOLD[name] in told["figure"] for told in verdict["errata"])
