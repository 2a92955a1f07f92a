"""Expressions, designs and groups, through the function for notebooks."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs import stats
from jobs.bootstrap import estimate, reduction
from services.errors import InputError

TABLE = """\
A pilot
site,area,w,Hit Rate,hit,event,y,gap,typo,code,rating
007,north,1,0.5,TRUE,1,1,1,1,7,yes
7,north,2,0.25,FALSE,1,2,,2,7,no
08,south,3,1,TRUE,0,3,NA,3x,10,unsure
9,south,4,0,TRUE,1,4,4,4,10,yes
"""


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_text(TABLE)
    return path


def total(table, y="y", where=None, **options):
    return estimate(table, {"it": {"kind": "total", "y": y, "where": where}}, resamples=20, **options)["it"]


@pytest.mark.parametrize(
    ("y", "where", "expected"),
    [
        (1, None, 4),
        ("hit rate", None, 1.75),
        ('2 * "HIT RATE"', None, 3.5),
        ("event * hit", None, 2),
        ("hit - event", None, 0),
        ("hit AND NOT event", None, 1),
        ("y / 2", "hit", 4),
        ("y--1", None, 14),
        ("y", "(hit OR y = 2) AND event", 7),
        ("y", "y BETWEEN event AND code AND hit", 8),
        ("y", "hit = TRUE", 8),
        ("y", "site = '007'", 1),
        ("y", "code IN ('7') OR area LIKE 'x%'", 3),
        ("y", "code > 8", 7),
        ("y", "site > 7", 7),
        ("y", "upper(area) <> 'NORTH'", 7),
        ("CASE WHEN hit THEN y ELSE 10 END", None, 18),
        ("if(event, 1, 0.5) + coalesce(gap, 0)", None, 8.5),
        ("CAST(y > 1 AS INT) * w", None, 9),
        ("gap", "gap IS NOT NULL", 5),
        ("1 / event", "event > 0", 3),
        ("y", "event / event > 0.5", 7),
        ("y", "sqrt(y - 2) > 1 OR y % event > 5", 4),
        ("event > 0 AND y / event > 1.5", None, 2),
        ("CASE WHEN event THEN y / -event::INT - 1 ELSE 0 END", None, -10),
        ("12 / y / (1 + 1) * 2", None, 25),
        ("(y > 1) * (y < 4) - (y = 1)", None, 1),
        ("(y > 1) = 1", None, 3),
        ("1.0 / 3.0", "y = 1", 1 / 3),
        ("pow(10, 20) + 100000 * 100000", "y = 1", 1e20 + 1e10),
        ("round(y / 3, 1)", "y IN (1, 4) AND length(area) IN (5)", 1.6),
        ("y", "substr(area, (length(area) - 2) + 1, 2) = 'th' AND left(area, 1) = 's'", 7),
        ("y", "site > site / 2 AND greatest(site, site) >= site", 10),
        ("y", "area < 'p' AND rating = rating", 3),
    ],
)
def test_expressions_mean_what_they_say(table, y, where, expected):
    assert total(table, y, where).estimate == expected


@pytest.mark.parametrize(
    ("y", "where", "message"),
    [
        ("gap * 2", "y > 1", "row 4: for [it], y = 'gap * 2', gap is missing"),
        ("gap * 2", "y > 1", 'where = "(y > 1) AND gap IS NOT NULL"'),
        ("1 / event", None, "row 5: for [it], y = '1 / event', it gives no number"),
        ("event / event > 0.5", None, "row 5: for [it], y = 'event / event > 0.5', it gives no number"),
        ("typo >= 0.5", None, "row 5, column typo: '3x' is not a number"),
        ("typo = 0.5", None, "row 5, column typo: '3x' is not a number"),
        ("typo > typo", None, "row 5, column typo: '3x' is not a number"),
        ("y", "0 < y < 3", "cannot be chained"),
        ("y) + 1", None, "closes nothing"),
        ("abs(y", None, "a closing ')' is missing"),
        ("typo", None, "row 5, column typo: '3x' is not a number"),
        ("y", "typo > 1", "row 5, column typo: '3x' is not a number"),
        ("y", "y", "row 4: [it], where = 'y' gives 2"),
        ("area", None, "gives text"),
        ("y > '2024-03-01'", None, "compares text with numbers"),
        ("evnt", None, "Did you mean 'event'"),
        ("y w", None, "an operator is missing before 'w'"),
        ("y +", None, "cannot be computed"),
        ("y / sum(y)", None, "'sum' is not offered"),
        ("row_number() OVER ()", None, "not offered"),
        ("random()", None, "not offered"),
        ("current_date", None, "no column 'current_date'"),
        ("y", "y IN (SELECT y FROM read_csv('t.csv'))", "'read_csv' is not offered"),
        ("y", "y IN (SELECT y FROM 't.csv')", "an operator is missing"),
        ("y; y", None, "has no place here"),
        ("(" * 40 + "y" + ")" * 40, None, "over the limit"),
        ("y" + "+y" * 300, None, "over the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_expression_is_refused_with_its_place(table, y, where, message):
    with pytest.raises(InputError) as caught:
        total(table, y, where)
    assert message in str(caught.value)


WORDS = (
    "y gap area hit 1 0.5 'north' + - * / % ( ) , = < AND OR NOT IS NULL IN abs round left :: INT CASE END"
)


@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=6))
def test_any_expression_gives_a_number_or_a_message(table, words):
    try:
        assert np.isfinite(total(table, " ".join(words)).estimate)
    except InputError as error:
        assert str(error).startswith(("[it], y", str(table)))


def test_rows_that_a_missing_value_keeps_out_are_counted(table):
    assert "undecided in 2 of the rows" in total(table, where="gap > 0").warnings[-1]
    assert "undecided" not in total(table, where="gap IS NOT NULL AND gap > 0").warnings[-1]


def test_numbers_and_dates_are_never_put_in_order_as_text():
    assert total({"a": ["010", "02"], "b": ["09", "1"]}, "a > b").estimate == 2
    assert total({"day": ["2024-12-01", "2024-01-02"]}, "day > '2024-06-01'").estimate == 1
    with pytest.raises(InputError, match="row 1, column day: '01/12/2024' cannot be put in order"):
        total({"day": ["01/12/2024", "02/01/2024"]}, "day > '2024-06-01'")


@pytest.mark.parametrize(
    "text", ["2024/03/02", "2024-3-2", "2 Mar 2024", "March 2, 2024", "9:30", "01:30 PM"]
)
def test_a_date_or_time_that_would_sort_wrongly_is_refused_in_a_cell_and_in_an_expression(text):
    with pytest.raises(InputError, match=f"row 2, column day: '{text}' cannot be put in order"):
        total({"day": ["2024-12-01", text]}, "day > '2024-06-01'")
    for y in (f"'{text}' < day", f"day >= '{text}'", f"day BETWEEN '2020-01-01' AND '{text}'"):
        with pytest.raises(InputError, match=f"'{text}' cannot be put in order"):
            total({"day": ["2024-12-01"]}, y)
    assert total({"day": [text, text], "n": [1, 2]}, f"day = '{text}' AND n > 1").estimate == 1


def test_a_frames_timestamps_compare_as_they_are_typed():
    days = pl.Series(["2024-03-02", "2024-03-03"]).str.to_datetime()
    assert total({"day": days}, "day <= '2024-03-02'").estimate == 1
    assert total({"at": days.dt.offset_by("9h")}, "at <= '2024-03-02 09:00:00'").estimate == 1


@pytest.mark.parametrize("y", ["area = 'North'", "area NOT IN ('south', 'North')"])
def test_a_text_that_no_cell_holds_is_pointed_out(table, y):
    assert total(table, y).warnings[-1] == "No cell of column area is 'North'. Did you mean 'north'?"
    assert "No cell" not in total(table, y.replace("North", "north")).warnings[-1]


def test_values_that_differ_only_in_letter_case_are_pointed_out():
    found = total({"y": [1, 2], "regime": ["manual", "Manual"]}, where="regime = 'manual'")
    assert found.estimate == 1
    assert found.warnings[-1] == "In column regime, 'Manual' and 'manual' count as different values."


def test_ids_that_differ_only_in_a_decimal_zero_are_pointed_out():
    found = estimate(
        {"y": [1, 2, 3], "id": ["1", "1.0", "1.1"]}, {"t": {"kind": "total", "y": "y"}}, cluster="id"
    )
    assert "In column id, '1' and '1.0' count as different values." in found["t"].warnings


def test_a_cluster_that_is_written_as_a_whole_number_and_as_a_decimal_is_refused():
    asked = {"t": {"kind": "total", "y": "y"}}
    with pytest.raises(InputError, match=r"has both '1' and '1\.0'"):
        estimate({"y": [1, 2, 3], "id": ["1", "1.0", "2"]}, asked, cluster="id")
    assert estimate({"y": [1, 2, 3], "id": ["1", "1", "2.0"]}, asked, cluster="id")["t"].clusters == 2


def test_a_cut_at_an_inferred_limit_is_pointed_out_and_a_stated_range_replaces_it():
    asked = {"inferred": {"kind": "mean", "y": "alarms"}}
    asked["stated"] = asked["inferred"] | {"range": [0, np.inf]}
    found = estimate({"alarms": [0] + [1] * 11}, asked, method="rao-wu")
    assert found["inferred"].ci[1] == 1
    assert found["inferred"].warnings[0].startswith("The interval is cut at 1, a limit inferred")
    assert sum(found["stated"].ci) / 2 == pytest.approx(11 / 12)
    assert found["stated"].warnings == ()


def test_cluster_ids_stay_text(table):
    assert total(table, cluster="SITE").clusters == 4


def test_ids_that_start_again_in_each_stratum_are_refused_until_both_columns_are_named():
    rows = {"stratum": [1, 1, 2, 2], "psu": [1, 2, 1, 2], "y": [1, 2, 3, 4]}
    with pytest.raises(
        InputError, match=r"row 3: cluster '1' is in another stratum in row 1.*--cluster stratum"
    ):
        total(rows, cluster="psu", strata="stratum")
    assert total(rows, cluster=["psu", "stratum"], strata="stratum").degrees_of_freedom == 2


def test_kappa_compares_words_even_if_one_rater_said_only_yes_and_no():
    rows = {"a": ["yes", "no", "yes", "no"], "b": ["yes", "no", "unsure", "no"]}
    found = estimate(rows, {"k": {"kind": "kappa", "a": "a", "b": "b"}})["k"]
    assert found.estimate == pytest.approx((3 / 4 - 6 / 16) / (1 - 6 / 16))
    assert "Only" not in " ".join(found.warnings)


def test_raters_who_spell_a_category_differently_are_pointed_out():
    rows = {"a": ["cat", "dog", "cat"], "b": ["cats", "dog", "cats"]}
    found = estimate(rows, {"k": {"kind": "kappa", "a": "a", "b": "b"}})["k"]
    assert found.warnings[-1].startswith("Only a has the category 'cat', and only b has 'cats'.")


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "site": random.integers(15, size=300),
            "group": random.choice([2, 10, 1], 300),
            "pi": random.choice([0.1, 0.25, 1], 300),
            "y": random.integers(5, size=300),
            "z": random.random(300).round(1),
        }
    )


ASKED = {
    "gap": {"kind": "difference", "of": ["y", "z"]},
    "y": {"kind": "mean", "y": "y"},
    "z": {"kind": "median", "y": "z"},
}


@pytest.mark.parametrize("options", [{}, {"cluster": "site"}, {"strata": "group"}, {"by": "group"}])
def test_row_order_and_the_tables_form_change_no_bit(frame, tmp_path, options):
    shuffled = frame.sample(fraction=1, shuffle=True, seed=1)
    shuffled.write_csv(tmp_path / "t.csv", separator=";", decimal_comma=True)
    shuffled.write_excel(tmp_path / "t.xlsx")
    forms = [frame, tmp_path / "t.csv", tmp_path / "t.xlsx", pd.DataFrame(shuffled.to_dict(as_series=False))]
    results = [estimate(form, ASKED, inclusion_probability="pi", resamples=100, **options) for form in forms]
    assert results[1:] == [results[0]] * 3


def test_the_table_and_the_array_interfaces_draw_the_same_resamples(frame):
    sample = stats.Sample.of(frame["site"], 1 / frame["pi"].to_numpy())
    settings = stats.BootstrapSettings(method=stats.DEFAULT_METHOD)
    from_arrays = stats.estimate(sample.design, {"y": sample.mean(frame["y"])}, settings)
    from_table = estimate(frame, ASKED, cluster="site", inclusion_probability="pi")
    assert from_arrays["y"].as_json() == from_table["y"].as_json()
    assert np.array_equal(from_arrays["y"].resampled, from_table["y"].resampled)


def test_a_group_is_a_domain_of_the_whole_design(frame):
    grouped = estimate(frame, ASKED, cluster="site", by="group")
    assert list(grouped)[:4] == ["gap", "gap[group=1]", "gap[group=2]", "gap[group=10]"]
    for name, expected in estimate(frame, ASKED, cluster="site", where="group = 10").items():
        assert grouped[f"{name}[group=10]"] == expected


def test_more_totals_than_memory_allows_are_refused(frame, monkeypatch):
    monkeypatch.setattr(reduction, "MAX_CLUSTER_TOTALS", 1000)
    with pytest.raises(InputError, match="Ask for fewer"):
        estimate(frame, ASKED, by="group")


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({}, "nothing to estimate"),
        ({"kind": "mean"}, "must stand in an estimate's table"),
        ({"r": {"kind": "ratio", "y": "y"}}, r"\[r\]: the kind ratio needs x"),
        ({"r": {"kind": "mean", "y": "y", "x": "w"}}, "takes no x"),
        ({"r": {"kind": "mean", "y": "y", "were": "w"}}, "Did you mean 'where'"),
        ({"r": {"kind": "mean", "y": "y", "range": [0, 1]}}, r"an estimate is 2.5, outside \[0, 1\]"),
        ({"r": {"kind": "mean", "y": "y", "range": [9, 0]}}, "lower end first"),
        ({"r": {"kind": "mean", "y": "y", "range": 9}}, "give two ends"),
        ({"r": {"kind": "quantile", "y": "y", "q": 90}}, "less than 1"),
        ({"r": {"kind": "auroc", "score": "w", "label": "y"}}, "row 4: .* neither 0 nor 1"),
        ({"gain": {"kind": "difference", "of": ["gain", "gian"]}}, "no estimate 'gian'"),
        ({"gain": {"kind": "difference", "of": ["gain", "gain"]}}, "cannot contain itself"),
    ],
)
def test_a_bad_definition_is_refused(table, asked, message):
    with pytest.raises(InputError, match=message):
        estimate(table, asked)


def test_warnings_are_plain_text_with_their_codes_beside_them():
    result = estimate({"y": [0, 1, 1]}, {"share": {"kind": "mean", "y": "y"}})["share"]
    assert [type(warning) for warning in result.warnings] == [str]
    assert [note["code"] for note in result.warning_codes] == ["few-clusters"]


@pytest.mark.parametrize("form", ["tensor({})", "tensor([{}.], device='cuda:0')", "[{}]", "LABEL_{}"])
@pytest.mark.parametrize("kind", ["accuracy", "kappa"])
def test_classes_that_are_not_written_alike_are_refused_until_translated(form, kind):
    rows = {"y": [0, 1, 1, 1, 0, 0, 1, 0], "p": [form.format(n) for n in (0, 1, 1, 0, 0, 1, 1, 0)]}

    def figure(prediction):
        keys = {"a": "y", "b": prediction} if kind == "kappa" else {"label": "y", "prediction": prediction}
        return estimate(rows, {"it": {"kind": kind, **keys}}, resamples=20)["it"].estimate

    with pytest.raises(InputError, match="translate one with CASE"):
        figure("p")
    assert figure("CASE WHEN p LIKE '%1%' THEN 1 ELSE 0 END") == (0.5 if kind == "kappa" else 0.75)


@pytest.mark.parametrize("cell", ["['cat']", "b'cat'", "np.str_('cat')", "array(['cat'], dtype=object)"])
def test_one_class_in_a_container_is_refused_among_plain_ones(cell):
    rows = {"y": ["cat", "dog", "cat"], "p": ["cat", "dog", cell]}
    with pytest.raises(InputError, match="is not 'cat'"):
        estimate(rows, {"it": {"kind": "accuracy", "label": "y", "prediction": "p"}})


def test_a_class_in_another_letter_case_is_refused_until_it_is_translated():
    rows = {"y": ["cat", "dog", "cat", "dog"], "p": ["Cat", "dog", "dog", "dog"]}
    with pytest.raises(InputError, match="'cat' is not 'Cat'"):
        estimate(rows, {"it": {"kind": "accuracy", "label": "y", "prediction": "p"}})
    alike = {"kind": "accuracy", "label": "y", "prediction": "CASE WHEN p = 'Cat' THEN 'cat' ELSE p END"}
    assert estimate(rows, {"it": alike}, resamples=20)["it"].estimate == 0.75
