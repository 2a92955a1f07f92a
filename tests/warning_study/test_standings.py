"""The plain sentences that say who is ahead, and the notes of the page's tables."""

from dataclasses import replace

import pytest

from jobs.warning_study.analysis import wordings
from jobs.warning_study.analysis.keys import Key
from jobs.warning_study.analysis.page import table_section
from jobs.warning_study.analysis.results import Result
from jobs.warning_study.analysis.standings import in_short, is_firm, who_is_ahead
from jobs.warning_study.protocol.estimates import Figure


def gap(pair, verdict, descriptive=False, fragile=False):
    figure = Figure(0.1, verdict=verdict, is_fragile=fragile)
    key = Key("event_recall", "-".join(pair), "manual", "val20")
    return Result(key, figure, tuple(pair), descriptive=descriptive)


NO_CLAIM = "no warning system is clearly ahead: A is above B, but that is no firm claim"


@pytest.mark.parametrize(
    ("gaps", "expected"),
    [
        ([gap("AB", "matches")], "no warning system is clearly ahead of another"),
        ([gap("AB", "below")], "B is clearly above A"),
        ([gap("AB", "above"), gap("AC", "matches")], "A is clearly above B, and no other gap is clear"),
        ([gap("AB", "above", descriptive=True)], NO_CLAIM),
        ([gap("AB", "above", fragile=True)], NO_CLAIM),
        ([gap("AB", None)], "there is too little evidence to compare the warning systems"),
        ([gap("A" + other, "above") for other in "BCDE"], "4 pairs have one system clearly above the other"),
    ],
)
def test_only_a_firm_verdict_puts_a_system_ahead(gaps, expected):
    assert who_is_ahead(gaps, list(filter(is_firm, gaps))) == expected


def test_a_short_answer_names_the_higher_system_and_its_doubt():
    assert in_short([gap("AB", "below", descriptive=True), gap("AC", "matches")]) == (
        "In short: B is above A in event recall at val20 (no firm claim). The other intervals hold zero."
    )


def test_a_note_leaves_the_rows_only_if_it_holds_for_all():
    everywhere, once = wordings.ROW_NO_S2_EVENT(), wordings.ROW_PI_APPROXIMATE()
    rows = [
        replace(gap("AB", "above", descriptive=True), notes=(everywhere, once)),
        replace(gap("AC", "above", descriptive=True), notes=(everywhere,)),
    ]
    section = table_section("Recall", rows)
    assert [row["notes"] for row in section.sheet.rows] == ["descriptive, π approximate", "descriptive"]
    assert "In every row, no silent clip holds an event" in section.text[0]
