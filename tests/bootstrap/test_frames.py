"""Tables in memory, and columns of float32, through the function for notebooks."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jobs.bootstrap import estimate
from services.errors import InputError

SCORES = [0.7, 0.7, 0.1, 0.9]


def total(table, y, where=None, **options):
    asked = {"it": {"kind": "total", "y": y, "where": where}}
    return estimate(table, asked, resamples=2, **options)["it"].estimate


@pytest.mark.parametrize(
    "sql",
    [
        *("s >= 0.7", "s > 0.1", "s <= 0.1", "s < 0.9", "s = 0.7", "s <> 0.7", "0.7 <= s", "s >= 7e-1"),
        *("s IN (0.1, 0.9)", "s NOT IN (0.7)", "s BETWEEN 0.7 AND 0.9", "s NOT BETWEEN 0 AND 0.1"),
        *("-s <= -0.7", "100 * s >= 70", "s >= 7 / 10", "s - 0.7 >= 0", "abs(s) >= 0.7", "(s) >= (0.7)"),
        *("coalesce(s, 0) >= 0.7", "greatest(s, 0.1) = 0.1", "nullif(s, 0.7) IS NULL", "s::DOUBLE >= 0.7"),
        *("floor(10 * s)", "ceil(10 * s)", "sign(s - 0.7)", "CAST(10 * s AS INT)", "s::TEXT = '0.7'"),
        *("CASE s WHEN 0.7 THEN 1 ELSE 0 END", "CASE WHEN s >= 0.7 THEN 1 ELSE 0 END", "if(s >= 0.7, 1, 0)"),
        *("s >= limit", "2 * (s >= 0.7 AND s <= 0.9)", "s > 1e-50", "s < 1e50"),
    ],
)
@pytest.mark.parametrize("precision", [np.float32, np.float16])
def test_narrow_floats_compare_as_the_decimals_that_they_show(sql, precision):
    narrow = {"s": np.array(SCORES, dtype=precision), "limit": [0.7] * 4}
    assert total(narrow, sql) == total(narrow | {"s": SCORES}, sql)


def test_float32_is_recognised_in_every_kind_of_table(tmp_path):
    scores = np.array(SCORES, dtype=np.float32)
    pl.DataFrame({"s": scores}).write_parquet(tmp_path / "t.parquet")
    tables = [tmp_path / "t.parquet", pl.LazyFrame({"s": scores}), {"s": list(scores)}]
    tables += [pd.DataFrame({"s": scores}).astype(kind) for kind in ("float32", "Float32", "category")]
    tables += [{"s": [0.7, *scores[1:]]}, np.rec.fromarrays([scores], names="s")]
    assert [total(table, "s >= 0.7") for table in tables] == [3] * len(tables)
    assert [total(table, 1, where="s >= 0.7") for table in tables] == [3] * len(tables)
    assert total(pl.DataFrame({"s": scores}).select(m=pl.struct("s")), "m.s >= 0.7") == 3


@settings(max_examples=10)
@given(st.lists(st.floats(-1e6, 1e6, width=32, allow_subnormal=False), min_size=1, max_size=6))
@example([-0.1, -0.2, 0])
def test_a_threshold_taken_from_the_scores_compares_as_in_numpy_however_it_is_printed(values):
    scores = np.array(values, dtype=np.float32)
    threshold = scores[0]
    table = {"s": scores, "widened": np.full(len(scores), float(threshold))}
    for limit in (str(threshold), repr(float(threshold)), f"{threshold:.9g}", "widened"):
        assert total(table, f"s >= {limit}") == np.sum(scores >= threshold)
        assert total(table, f"s > {limit}") == np.sum(scores > threshold)


def test_outside_a_comparison_a_float32_keeps_its_exact_value():
    scores = np.array([0.7, 0.1], dtype=np.float32)
    assert total({"s": scores}, "s * (s >= 0.7)") == float(scores[0])


def test_float32_that_was_saved_with_all_its_digits_is_pointed_out():
    table = {"s": np.array(SCORES, dtype=np.float32).tolist()}
    asked = {
        "plain": {"kind": "mean", "y": "s >= 0.7"},
        "advised": {"kind": "mean", "y": "round(s, 6) >= 0.7"},
    }
    plain, advised = estimate(table, asked, resamples=20).values()
    assert "holds 0.699999988079071, which is 0.7 as a float32" in plain.warnings[-1]
    assert "round(s, 6)" in plain.warnings[-1]
    assert (advised.estimate, advised.warnings) == (0.75, plain.warnings[:-1])


def test_raters_agree_whatever_the_precision_of_their_columns():
    table = {"a": np.array(SCORES, dtype=np.float32), "b": SCORES}
    assert estimate(table, {"k": {"kind": "kappa", "a": "a", "b": "b"}})["k"].estimate == 1


@pytest.mark.parametrize(
    ("values", "kinds"),
    [
        (["a", "b", None, "a"], ["str", "string", "object", "category"]),
        ([1, 2, None, 1], ["Int64", "UInt8", "Float64", "Float32", "float64", "object", "category"]),
        ([2**53 + 1, 2**53, None, 2**53 + 1], ["Int64"]),
        ([True, False, None, True], ["boolean", "object", "category"]),
        (["2024-01-02", "2024-01-03", None, "2024-01-02"], ["datetime64[ns]", "datetime64[us, UTC]"]),
    ],
)
def test_a_pandas_column_of_any_kind_reads_like_a_list(values, kinds):
    asked = {"t": {"kind": "total", "y": "y"}}
    options = {"by": "g", "resamples": 20}
    expected = estimate({"y": [1, 2, 4, 8], "g": values}, asked, **options)
    assert [each.estimate for each in expected.values()] in ([15, 9, 2, 4], [15, 2, 9, 4])
    for kind in kinds:
        frame = pd.DataFrame({"y": [1, 2, 4, 8], "g": pd.Series(values, dtype=kind)})
        assert estimate(frame, asked, **options) == expected, kind
        assert estimate(dict(frame.items()), asked, **options) == expected, kind


def test_a_frames_other_columns_and_its_index_do_not_matter():
    frame = pd.DataFrame({"y": [1, 2], 0: [object(), 1], "lists": [[1], []]}, index=["b", "a"])
    frame["month"] = pd.period_range("2024-01", periods=2, freq="M")
    frame["wait"] = pd.to_timedelta([1, 2], unit="s")
    assert total(frame, "y") == 3


def test_bins_made_by_pandas_are_groups():
    frame = pd.DataFrame({"y": [1, 2, 4], "bin": pd.cut([1, 2, 9], [0, 5, 10])})
    found = estimate(frame, {"t": {"kind": "total", "y": "y"}}, by="bin", resamples=20)
    assert {key: each.estimate for key, each in found.items()} == {
        "t": 7,
        "t[bin=(0, 5]]": 3,
        "t[bin=(5, 10]]": 4,
    }


@pytest.mark.parametrize(
    "cells",
    [
        [1.125, "2,5"],
        [np.int64(1), 2.625],
        [np.True_, 2.625],
        [np.float32(1.125), pd.NA, 2.5],
        np.ma.array([3.625, -9], mask=[False, True]),
        [0] * 200 + [3.625],
    ],
    ids=range(6),
)
def test_no_cell_is_forced_into_the_type_of_its_neighbours(cells):
    tables = [{"y": cells}]
    if isinstance(cells, list):
        tables += [[{"y": cell} for cell in cells], pd.DataFrame({"y": pd.Series(cells, dtype=object)})]
    assert [total(table, "y", "y IS NOT NULL") for table in tables] == [3.625] * len(tables)


def test_a_column_of_dicts_has_nested_fields():
    assert total(pd.DataFrame({"m": [{"s": 1.125}, {"s": "2,5"}]}), "m.s") == 3.625
    assert total([{"m": {"s": np.float32(score)}} for score in SCORES], "m.s >= 0.7") == 3


def test_series_whose_rows_are_in_different_orders_are_refused_until_they_are_aligned():
    columns = {"y": pd.Series([1, 2]), "keep": pd.Series([0, 1], index=[1, 0])}
    with pytest.raises(InputError, match=r"in different orders\. Give pandas\.DataFrame"):
        total(columns, "y * keep")
    assert total(pd.DataFrame(columns), "y * keep") == 1
    assert total(columns["y"].rename("y"), "y") == 3


@pytest.mark.parametrize("table", [{"y": [1, 2], "x": [1, 2, 3]}, 7])
def test_what_is_no_table_is_bad_input(table):
    with pytest.raises(InputError, match="not a table"):
        total(table, "y")


@pytest.mark.parametrize("kind", [np.float16, np.float32])
@pytest.mark.parametrize(
    "y",
    [
        "1 - s <= 0.3",
        "s + 0.2 >= 0.9",
        "abs(0.9 - s) <= 0.2",
        "1 - s IN (0.3, 0.1)",
        "1 - s BETWEEN 0 AND 0.3",
    ],
)
def test_arithmetic_on_a_narrow_float_compares_as_on_paper(kind, y):
    table = {"s": np.array([0.7, 0.7, 0.1, 0.9], kind)}
    assert estimate(table, {"it": {"kind": "mean", "y": y}}, resamples=20)["it"].estimate == 0.75
