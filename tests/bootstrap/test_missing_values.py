"""Codes for a missing value: those that a user declares, those of statistics packages, and suspect ones."""

import csv
import re
import shlex

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from jobs.bootstrap import estimate
from services.errors import InputError


def mean(table, y="y", where=None, **options):
    return estimate(table, {"it": {"kind": "mean", "y": y, "where": where}}, resamples=20, **options)["it"]


def noted(result, code):
    return [note["values"] for note in result.warning_codes if note["code"] == code]


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        ([1, 0, 1, -9], -9),
        ([1, 0, 1, -9], "-9.0"),
        ([1.0, 0.0, 1.0, -9.0], "−9"),
        (["1", "0", "1", " -9.00"], -9),
        (["1,0", "0,0", "1,0", "−9,0"], "Y=-9"),
        (["1", "0.0", "1", "9,999"], {"y": 9999}),
        (["yes", "no", "yes", "Refused"], ["refused", -8]),
        (["yes", "no", "yes", "0"], 0),
        (np.array([1, 0, 1, -99.9], dtype=np.float32), -99.9),
        (np.array([1, 0, 1, 255], dtype=np.uint8), {"y": [-9, 255]}),
        (pl.Series(["1", "0", "1", "99"], dtype=pl.Categorical), np.array([98, 99])),
    ],
)
def test_a_declared_code_is_an_empty_cell_however_either_is_written(cells, code):
    found = mean({"y": cells}, where="y IS NOT NULL", missing_value=code)
    assert found == mean({"y": [1, 0, 1, None]}, where="y IS NOT NULL")
    with pytest.raises(InputError, match=r"row 4: .* y is missing.*y IS NOT NULL"):
        mean({"y": cells}, missing_value=code)


def test_a_code_for_one_column_leaves_the_others_alone():
    table = {"y": [1, 0, 99], "age": [99, 20, 31]}
    assert mean(table, "age", "y IS NOT NULL", missing_value="y=99").estimate == 59.5
    everywhere = mean(table, "y", "y IS NOT NULL AND age IS NOT NULL", missing_value=99)
    assert noted(everywhere, "code-in-several-columns") == [{"code": "99", "columns": ["age", "y"]}]


@pytest.mark.parametrize("option", ["cluster", "weight"])
def test_a_code_for_all_columns_that_is_also_an_id_or_a_weight_is_refused_with_the_way_out(option):
    table = {"y": [1, 0, 99], "n": [99, 1, 2]}
    with pytest.raises(InputError, match=r"row 1, column n: '99' is missing.*--missing-value COLUMN=99"):
        mean(table, where="y IS NOT NULL", missing_value=99, **{option: "n"})
    found = mean(table, where="y IS NOT NULL", missing_value="y=99", **{option: "n"})
    assert found.estimate == (0.5 if option == "cluster" else 0.99)


def test_a_declared_code_joins_the_group_of_empty_cells():
    table = {"y": [1, 2, 4], "g": ["a", "-9", ""]}
    found = estimate(table, {"t": {"kind": "total", "y": "y"}}, by="g", missing_value=-9, resamples=20)
    assert {key: each.estimate for key, each in found.items()} == {"t": 7, "t[g=a]": 1, "t[g=]": 6}


@pytest.mark.parametrize(
    ("code", "message"),
    [("yy=-9", "Did you mean 'y'"), ("-9,-8", "of its own"), ("98 99", "of its own"), ("y=", "has no code")],
)
def test_a_code_that_would_match_nothing_is_refused(code, message):
    with pytest.raises(InputError, match=message):
        mean({"y": [1, -9]}, missing_value=code)


def test_a_packages_code_is_missing_unless_the_expression_names_it():
    table = {"y": ["1", "0", "1", ".", ".a"]}
    with pytest.raises(InputError, match=r"row 4: .* y is missing"):
        mean(table, "y = '1'")
    assert mean(table, where="y IS NOT NULL").estimate == pytest.approx(2 / 3)
    assert mean(table, where="y NOT LIKE '.%'").estimate == pytest.approx(2 / 3)
    assert mean(table, "y = '.a'").estimate == 0.2


@pytest.mark.parametrize("code", [".a", "-99"])
def test_a_code_among_words_is_pointed_out_and_can_be_declared(code):
    table = {"sex": ["f", "m", code]}
    assert noted(mean(table, "sex = 'f'"), "code-among-words") == [{"column": "sex", "code": code}]
    assert mean(table, "sex = 'f'", "sex IS NOT NULL", missing_value=f"sex={code}").estimate == 0.5
    assert noted(mean({"kind": [".c", ".txt", "none"]}, "kind = '.txt'"), "code-among-words") == []


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([0, 1, -9], [-9]),
        ([0, 1, 99], [99]),
        ([0, 1, -1, 8, 9], [-1, 8, 9]),
        ([1, 1, 255], [255]),
        ([1, 2, 9], [9]),
        ([1, 2, 3, 4, 5, 98, 99], [98, 99]),
        ([0, 1200.5, 40_000, -9], [-9]),
        ([-12.5, 3, 31, -9999], [-9999]),
        ([-9] * 2000 + [0, 1], [-9]),
        ([0, 1, 1, 0, 2], [2]),
        ([0, 1] * 20 + [2, 9], [2, 9]),
        ([0, 1] * 20 + [2, 3], []),
        ([0, 1, 2], []),
        (list(range(10)), []),
        (list(range(-9, 100)), []),
        ([18, 45, 99], []),
        ([99, 99], []),
    ],
)
def test_a_number_that_stands_out_like_a_code_is_pointed_out_and_still_counted(values, codes):
    found = mean({"y": values})
    assert [note["code"] for note in noted(found, "suspect-code")] == codes
    assert found.estimate == pytest.approx(np.mean(values))


@pytest.mark.parametrize(
    ("cells", "y"),
    [(["01", "00", "-9"], "y"), (["yes", "no", "-9"], "y = 'yes'"), (["1", "0", "-9"], "9 * y")],
)
def test_a_suspect_code_is_found_however_the_column_is_read(cells, y):
    assert [note["code"] for note in noted(mean({"y": cells}, y), "suspect-code")] == [-9]


def test_only_the_results_that_count_a_suspect_code_are_warned():
    table = {"y": [0, 1, -9, -9], "z": [0, 1, 1, 1], "g": ["a", "a", "b", "b"]}
    asked = {
        "compared": {"kind": "mean", "y": "y = 1"},
        "other": {"kind": "mean", "y": "z"},
        "kept_out": {"kind": "mean", "y": "y", "where": "y >= 0"},
        "named": {"kind": "mean", "y": "y = -9"},
        "gap": {"kind": "difference", "of": ["other", "compared"]},
    }
    found = estimate(table, asked, by="g", resamples=20)
    warned = [key for key, each in found.items() if noted(each, "suspect-code")]
    assert warned == ["compared", "compared[g=b]", "gap", "gap[g=b]"]


def test_the_warnings_advice_gives_the_right_figure_and_the_report_records_it(jobs):
    (jobs.folder / "t.csv").write_text("y\n1\n0\n1\n1\n-9\n")
    command = ["submit", "bootstrap", "t.csv", "--mean", "y", "--resamples", 20, "--json"]
    warning = jobs(*command).json()["estimates"]["mean_y"]["warnings"][-1]
    flag, condition = re.search(r"give (.*), and leave .* condition (.*)\.$", warning).groups()

    report = jobs(*command, *shlex.split(flag), "--missing-value", "-8", "--where", condition, "--out", "o")
    assert report.json()["estimates"]["mean_y"]["estimate"] == 0.75
    declared = [{"column": None, "code": "-8"}, {"column": "y", "code": "-9"}]
    assert report.json()["design"]["missing_values"] == declared
    assert "Read as missing: -8, y=-9." in (jobs.folder / "o/report.html").read_text()
    jobs("verify", "o", "--recompute")


def test_a_point_that_is_taken_for_thousands_is_pointed_out_unless_the_column_proves_it():
    assert noted(mean({"y": ["1.125", "2,5"]}), "doubtful-thousands") == [{"column": "y", "cell": "1.125"}]
    assert noted(mean({"y": ["1.125", "1.002,5"]}), "doubtful-thousands") == []


def test_a_formulas_error_is_missing_among_words_unless_it_is_asked_for():
    table = {"y": ["hit", "miss", "#DIV/0!", "#REF!"]}
    assert mean(table, "y = 'hit'", where="y IS NOT NULL").estimate == 0.5
    assert mean(table, "y = '#REF!'").estimate == 0.25
    with pytest.raises(InputError, match="#REF!"):
        mean({"y": ["1", "#REF!"]})


def test_long_ids_are_pointed_out_and_compare_exactly_as_text():
    table = {"id": [2**53, 2**53 + 1, 2**53 + 1, 5]}
    assert noted(mean(table, "id > 7"), "long-numbers")
    with pytest.raises(InputError, match="Compare them as text"):
        mean(table, f"id = {2**53 + 1}")
    as_text = mean(table, f"trim(id) = '{2**53 + 1}'")
    assert as_text.estimate == 0.5 and not noted(as_text, "long-numbers")


def test_the_further_header_rows_of_qualtrics_are_no_respondents(tmp_path):
    ids = ['{"ImportId":"_recordId"}', '{"ImportId":"QID1"}']
    rows = [["id", "y"], ["Response ID", "Do you smoke?"], ids, ["a", "Daily"], ["b", "Never"]]
    with (tmp_path / "survey.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows(rows)
    with xlsxwriter.Workbook(tmp_path / "survey.xlsx") as book:
        sheet = book.add_worksheet()
        for place, row in enumerate(rows):
            sheet.write_row(place, 0, row)
    for name in ("survey.csv", "survey.xlsx"):
        found = mean(tmp_path / name, "y = 'Daily'")
        assert (found.estimate, found.rows) == (0.5, 2)


def test_a_stray_2_among_0s_and_1s_is_named_in_the_terminal_the_json_and_the_page(jobs):
    (jobs.folder / "t.csv").write_text("y\n1\n0\n2\n1\n1\n0\n")
    said = jobs("submit", "bootstrap", "t.csv", "--mean", "y", "--resamples", 20, "--out", "o").out
    for text in (said, *((jobs.folder / "o" / name).read_text() for name in ("results.json", "report.html"))):
        assert "Column y holds 2 in 1 of the rows" in " ".join(text.split())


def test_a_packages_code_is_missing_among_value_labels_and_ids():
    table = {"y": ["Daily", ".a", "Never", "Daily", "."], "site": ["s1", "s1", ".", "s2", "s2"]}
    assert mean(table, "y = 'Daily'", where="y IS NOT NULL").estimate == 2 / 3
    with pytest.raises(InputError, match=r"column site: '\.' is missing"):
        mean(table, "1", cluster="site")
    assert mean({"y": ["NN", ".", ",", "NN"]}, "y = 'NN'").estimate == 0.5


def test_a_declared_code_matches_a_cell_that_once_was_float32():
    table = {"y": [1, float(np.float32(-99.9)), 0]}
    assert mean(table, where="y IS NOT NULL", missing_value=-99.9).estimate == 0.5


def test_a_list_of_words_is_not_taken_for_one_code():
    with pytest.raises(InputError, match="give each code a --missing-value of its own"):
        mean({"y": ["hit", "DK", "RF"]}, "y = 'hit'", missing_value="DK,RF")
    table = {"y": ["hit", "No, sorry", "No"]}
    assert mean(table, "y = 'hit'", where="y IS NOT NULL", missing_value="No, sorry").estimate == 0.5


@pytest.mark.parametrize(("option", "code"), [("cluster", "-9"), ("cluster", "N/A"), ("weight", "9999")])
def test_a_code_in_a_column_of_the_design_is_pointed_out(option, code):
    table = {"y": [1, 0, 1, 1, 0], "c": ["1", "x" if code == "N/A" else "1", code, "2", "3"]}
    assert noted(mean(table, **{option: "c"}), "code-in-design") == [{"column": "c", "code": code}]
