"""Bundles that release 0.1.0 made from synthetic exports of other programs, which it misread.

Each is named after the erratum that it meets. If a test fails, never make the archive again.
"""

import tarfile
from pathlib import Path

import pytest

ARCHIVE = Path(__file__).with_name("exports-0.1.0.tar.xz")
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
}


@pytest.mark.parametrize("name", TOLD)
def test_a_bundle_of_a_misread_export_is_told_which_figure_and_why(jobs, name, tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        members = [member for member in archive if member.name.split("/")[0] == name]
        archive.extractall(tmp_path, members, filter="data")
    verdict = jobs("verify", tmp_path / name, "--recompute", "--json", "--page", "fresh.html", code=3).json()
    assert {told["erratum"] for told in verdict["errata"]} == {name.partition(".")[0]}
    assert any(TOLD[name] in told["figure"] for told in verdict["errata"])
