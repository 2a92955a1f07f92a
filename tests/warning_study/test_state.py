from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from sklearn.metrics import cohen_kappa_score, precision_score, recall_score

from jobs.demo import state_validation
from jobs.formats.documents import dump_json_lines
from jobs.formats.tables import Table
from jobs.stats import Design
from jobs.stats.draws import Draws
from jobs.warning_study.protocol.state_settings import State
from jobs.warning_study.state.drawing import draw_windows
from jobs.warning_study.state.frame import Frame
from jobs.warning_study.state.rounding import expected_draws, rounded
from jobs.warning_study.streams.chance import Chance
from services.errors import InputError
from tests.warning_study import plain
from tests.warning_study.inline import Folder


@pytest.fixture(scope="module")
def frame():
    return state_validation.generate(routes=34, route_rows=1500)


@pytest.fixture(scope="module")
def rated(frame, tmp_path_factory):
    folder, random = Folder(tmp_path_factory.mktemp("state") / "study"), np.random.default_rng(0)
    frame.write_parquet(folder / "frame.parquet")
    folder.study("")
    folder.sample = folder.run("state-sample", keep="manifest.csv")
    clips = folder.read("manifest.csv")
    folder.records = [
        state_validation.rate(frame, rater, clip, random) for clip in clips for rater in ("R1", "R2")
    ]
    (folder / "ratings.jsonl").write_bytes(dump_json_lines(folder.records))
    return folder


def test_the_interval_for_shares_stands_beside_the_registered_one_and_holds_the_truth(rated, frame):
    results = rated.run("state-validation").table("results.csv")
    is_kappa = results["estimand"].str.startswith("kappa")
    assert results.loc[is_kappa, "share_ci_low"].isna().all()
    pooled = results.query("regime == 'pooled' and variant == 'main'").set_index(["estimand", "definition"])
    for estimand, definition, truth in state_validation.truth(frame)[3:]:
        row = pooled.loc[[(estimand, definition)]].iloc[0]
        assert row["share_ci_low"] <= truth <= row["share_ci_high"]

    # One window of on|straight stands for about 1,800 rows, and the frame has 4,000 of sustained_off_road.
    recall = pooled.loc[[("recall", "sustained_off_road")]].iloc[0]
    assert recall["share_ci_low"] < recall["estimate"] * 0.6


def test_the_draw_fills_its_cells_within_the_cap_and_counts_rows_in_no_cell(rated, frame):
    clips, document = rated.sample.table("manifest.csv"), rated.sample.json()
    assert (
        len(clips) == 200 and clips.groupby("device").size().max() <= 20 and clips["calibration"].sum() == 4
    )
    assert all(row["windows"] >= row["allocation"] for row in document["cells"])
    assert clips.sort_values("t").groupby("route")["t"].diff().min() > 5
    lost = frame.filter(pl.col("state") != "face_invalid", head="kin_invalid")
    assert sum(document["rows_in_no_cell"].values()) == len(lost) > 0
    joined = clips.merge(plain.in_pandas(frame), on=["device", "route", "t", "regime", "state"])
    assert (joined["cell"] == joined["state"] + "|" + joined["head"]).sum() == 200
    halves = joined.query("cell == 'on|straight'")["ear_conf_asym"].abs() > 0.3
    assert abs(halves.sum() - 15) <= 1
    queues = pd.concat(
        rated.sample.table(name) for name in rated.sample.report.files if "queues/main" in name
    )
    assert list(queues) == ["clip_id", "task"] and Counter(Counter(queues["clip_id"]).values()) == {2: 196}


@given(
    st.lists(st.lists(st.integers(0, 30), min_size=5, max_size=5), min_size=1, max_size=5),
    st.integers(0, 12),
    st.integers(1, 10),
    st.integers(0, 99),
)
def test_rounding_keeps_every_cap_and_every_strata_sum(sizes, quota, cap, seed):
    sizes = np.array(sizes)
    quotas = np.minimum(sizes.sum(axis=1), quota)
    expected = expected_draws(sizes, quotas, cap, np.arange(len(sizes)) == 0)
    draws = rounded(expected, Chance(seed))
    assert draws.sum(axis=0).max() <= cap and (draws <= sizes).all() and (draws.sum(axis=1) <= quotas).all()
    assert np.abs(draws - expected).max() <= 1 and np.abs((draws - expected).sum(axis=1)).max() <= 1
    assert ((expected > 1e-3) == ((sizes > 0) & (quotas > 0)[:, None])).all()


def test_windows_come_up_at_their_pi_where_the_cap_binds():
    rows, repeats = state_validation.generate(routes=6, devices=4, route_rows=40), 300
    allocation = {"on": 6, "off_brief": 4, "off_sust": 2, "face_invalid": 6}
    settings = State(cell_columns=[], halves={}, allocation=allocation, top_up={}, cap=5, guard=0)
    frame, seen, totals = Frame.read(Table.of_frame(rows.lazy(), "frame"), settings, []), Counter(), []
    for seed in range(repeats):
        windows = draw_windows(frame, settings, seed)
        assert max(Counter(clip.device for clip in windows.clips).values()) <= 5
        seen.update((clip.route, clip.t, clip.pi) for clip in windows.clips)
        totals.append(sum(1 / clip.pi for clip in windows.clips))
    assert any(stratum.is_capped for stratum in windows.strata)
    assert len({unit[:2] for unit in seen}) == len(seen) > 0.95 * len(rows)
    low, high = binom.interval(1 - 1e-5, repeats, [pi for _, _, pi in seen])
    counts = np.array(list(seen.values()))
    assert ((low <= counts) & (counts <= high)).all()
    assert abs(np.mean(totals) - len(rows)) < 4 * np.std(totals) / repeats**0.5


def test_the_figures_are_scikit_learns(rated):
    done, clips = rated.run("state-validation"), rated.sample.table("manifest.csv")
    found = done.table("results.csv").query("regime == 'pooled' and variant == 'main'").fillna({"state": ""})
    found = found.set_index(["estimand", "definition", "state"])["estimate"].to_dict()
    first, second = (pd.DataFrame(rated.records[start::2]) for start in (0, 1))
    is_off, is_positive = first["view_region"] != "road", clips["state"].str.startswith("off")
    agreed, weights = is_off == (second["view_region"] != "road"), 1 / clips["pi"]
    for name, score in (("precision", precision_score), ("recall", recall_score)):
        expected = score(is_off[agreed], is_positive[agreed], sample_weight=weights[agreed])
        assert found[name, "off_road", "positive"] == pytest.approx(expected)
    assert found["kappa", "check_kind", ""] == pytest.approx(
        cohen_kappa_score(first["check_kind"], second["check_kind"])
    )
    invalid = clips["state"] == "face_invalid"
    occluded = np.average(first["occlusion"][invalid] != "none", weights=weights[invalid])
    assert found["share", "occluded", "face_invalid"] == pytest.approx(occluded)
    confusion = done.table("confusion.csv")
    assert confusion["share"].to_numpy() == pytest.approx(
        confusion["rows"].to_numpy() / weights[agreed].sum()
    )
    assert done.json()["left_out"]["off_road"] == (~agreed).sum() > 0
    assert len(done.table("waiting.csv").query("definition == 'off_road'")) == (~agreed).sum()
    assert "fall in no cell" in " ".join(done.json()["cautions"]) and not done.gates


def test_intervals_are_the_registered_percentile_ones_whatever_other_jobs_use(rated):
    clips = rated.sample.table("manifest.csv")
    first, second = (pd.DataFrame(rated.records[start::2])["view_region"] != "road" for start in (0, 1))
    weights = (first == second) * clips["state"].str.startswith("off") / clips["pi"]
    by_device = pd.DataFrame({"right": weights * first, "all": weights}).groupby(clips["device"]).sum()
    draws = Draws(Design.from_ids(clips["device"]), "percentile", 0).multiplicities(0, 2000)
    right, everything = (draws @ by_device.to_numpy()).T
    precision = rated.run("state-validation").json()["results"][0]
    assert (precision["estimand"], precision["definition"]) == ("precision", "off_road")
    expected = np.percentile(right / everything, [2.5, 97.5])
    assert [precision["ci_low"], precision["ci_high"]] == pytest.approx(expected)


def test_an_answer_outside_its_field_is_named(rated, tmp_path):
    folder = rated.copy(tmp_path / "study")
    (folder / "ratings.jsonl").write_bytes(dump_json_lines([rated.records[0] | {"view_region": "ahead"}]))
    with pytest.raises(InputError, match="line 1, view_region: 'ahead' is not one of road"):
        folder.run("state-validation")


def test_cells_and_fields_come_from_the_study_and_are_frozen_by_the_draw(frame, tmp_path):
    folder = Folder(tmp_path / "study")
    states = pl.when(pl.col("state") == "on").then(pl.lit("awake")).otherwise(pl.lit("drowsy"))
    frame.select("device", "route", "t", regime=pl.lit("night"), state=states).write_parquet(
        folder / "frame.parquet"
    )
    tables = """[state]
states = ["awake", "drowsy"]
positive = ["drowsy"]
invalid = []
cell_columns = []
halves = {}
allocation = { awake = 20, drowsy = 20 }
fields = { eyes = ["open", "shut"] }
definitions = { asleep = { field = "eyes", yes = ["shut"] } }
truths = ["asleep"]
kappa = ["eyes"]
shares = {}
blind_spots = {}
"""
    folder.study("", tables)
    clips = folder.run("state-sample", keep="manifest.csv").rows("manifest.csv")
    eyes = {"awake": "Open", "drowsy": "shut"}
    records = [
        {"clip_id": clip["clip_id"], "rater": rater, "eyes": eyes[clip["state"]]}
        for clip in clips
        for rater in "XY"
    ]
    (folder / "ratings.jsonl").write_bytes(dump_json_lines(records))
    done = folder.run("state-validation")
    assert "a precision of 100.0%" in done.json()["headline"][0] and not done.gates
    folder.study("", tables.replace('positive = ["drowsy"]', 'positive = ["awake"]'))
    assert "A setting that may not change" in folder.run("state-validation").gates


def test_both_jobs_point_out_a_device_that_stands_for_none(frame, tmp_path):
    folder = Folder(tmp_path / "study")
    frame.filter(pl.col("t") < 5).with_columns(device=pl.lit("N/A")).write_parquet(folder / "frame.parquet")
    folder.study("", "[state]\ncell_columns = []\nhalves = {}\ntop_up = {}\nallocation = { on = 4 }\n")
    (folder / "ratings.jsonl").touch()
    for done in (folder.run("state-sample", keep="manifest.csv"), folder.run("state-validation")):
        assert "all rows with 'N/A' count as one" in done.json()["cautions"][0]


@pytest.mark.parametrize(("units_a_second", "codes"), [(1, []), (1000, ["state-rows-far-apart"])])
def test_a_frame_in_milliseconds_is_pointed_out(frame, tmp_path, units_a_second, codes):
    folder = Folder(tmp_path / "study")
    rows = frame.filter(pl.col("t") < 5).with_columns(pl.col("t") * units_a_second)
    rows.write_parquet(folder / "frame.parquet")
    folder.study("", "[state]\ncell_columns = []\nhalves = {}\ntop_up = {}\nallocation = { on = 4 }\n")
    found = [note["code"] for note in folder.run("state-sample").json()["caution_codes"]]
    assert [code for code in found if code == "state-rows-far-apart"] == codes


def test_strata_with_no_window_lower_their_regimes_coverage_and_are_a_caution(frame, tmp_path):
    folder, rows = Folder(tmp_path / "study"), frame.filter(pl.col("t") < 30)
    rows.write_parquet(folder / "frame.parquet")
    settings = "cell_columns = []\nhalves = {}\ntop_up = {}\nallocation = { on = 1, off_brief = 4 }\n"
    folder.study("", f"[state]\n{settings}")
    folder.run("state-sample", keep="manifest.csv")
    (folder / "ratings.jsonl").touch()
    done, is_on = folder.run("state-validation"), pl.col("state") == "on"
    is_covered = (pl.col("state") == "off_brief") | (is_on & (pl.col("regime") == "engaged"))
    expected = dict(rows.group_by("regime").agg(is_covered.mean()).rows())
    expected["pooled"] = rows.select(is_covered.mean()).item()
    assert done.table("results.csv").groupby("regime")["coverage"].max().to_dict() == pytest.approx(expected)
    undrawn = len(rows.filter(is_on, regime="manual"))
    assert f"{undrawn:,} rows are in strata that got no window" in " ".join(done.json()["cautions"])


def test_another_adjudicator_needs_a_decision(rated, tmp_path):
    folder = rated.copy(tmp_path / "study")
    folder.study("", '[labels]\nadjudicator = "judge"\n')
    assert "DATE,adjudicator,ADJ,judge,REASON" in folder.run("state-validation").gates
