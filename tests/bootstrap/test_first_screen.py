"""What the page of a bootstrap says first."""

import html
import json
import re

ESTIMATES = """
[everyone]
kind = "total"
y = "hit"

[north]
kind = "mean"
y = "hit"
where = "site < {north}"

[south]
kind = "mean"
y = "hit"
where = "site >= 20"

[gap]
kind = "difference"
of = ["north", "south"]
"""


def first_screen(jobs, *flags):
    """Forty sites of ten rows. The first twenty hit in 8 or 9 of them, and the others in 1 or 2."""
    rows = ["site,hit,age"]
    for site in range(40):
        hits = (8 if site < 20 else 1) + site % 2
        rows += [f"{site},{int(row < hits)},{-999 if row == 0 else 20 + row}" for row in range(10)]
    (jobs.folder / "t.csv").write_text("\n".join(rows))
    jobs("submit", "bootstrap", "t.csv", "--cluster=site", "--resamples=50", *flags, "--out=out")
    page = (jobs.folder / "out/report.html").read_text()
    section = re.search(r'<section class="answer".*?</section>', page, re.DOTALL)[0]
    return html.unescape(re.sub(r"<[^>]*>", "", section))


def test_it_opens_with_the_difference_that_it_draws(jobs):
    (jobs.folder / "e.toml").write_text(ESTIMATES.format(north=20))
    text = first_screen(jobs, "--estimates=e.toml")
    low, high = json.loads((jobs.folder / "out/results.json").read_text())["estimates"]["gap"]["ci"]
    assert (
        "“north” is clearly higher than “south”: 0.850 against 0.150. Their difference, “gap”, is +0.700 "
        f"(95% interval +{low:.3f} to +{high:.3f}). The report has 1 more figure, below."
    ) in text


def test_figures_of_a_few_rows_are_not_said_to_rest_on_the_whole_table(jobs):
    (jobs.folder / "e.toml").write_text(ESTIMATES.format(north=5))
    text = first_screen(jobs, "--estimates=e.toml")
    assert (
        "It rests on 50 rows in 5 clusters for “north” (where site < 5) and 200 rows in 20 clusters for "
        "“south” (where site >= 20), out of 400 rows in 40 clusters"
    ) in text
    assert "no firm comparison" in text and "above (no firm claim)" in text and "clearly" not in text


def test_a_ratio_says_that_not_all_its_rows_may_add_to_it(jobs):
    assert "That includes any rows that add nothing to a ratio" in first_screen(jobs, "--ratio=hit,hit")


def test_a_suspect_code_is_not_hidden_behind_an_earlier_warning(jobs):
    text = first_screen(jobs, "--mean=age", "--where=site < 5")
    assert "It rests on 50 rows" in text
    assert "it rests on 5 clusters" in text and "holds -999" in text
