from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, kruskal

from jobs.formats.documents import dump_json, dump_json_lines
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.sampling.allocation import Budget, allocate, stratify
from jobs.warning_study.sampling.drawing import Fleet, draw
from jobs.warning_study.streams.guard import Guard
from jobs.warning_study.streams.timeline import moments_of
from jobs.warning_study.table_errata import compares_float32_scores
from services.errors import InputError
from tests.warning_study import plain
from tests.warning_study.records import cautions_of


@pytest.fixture(scope="module")
def frame(finished, streams):
    anchors = list(pd.read_csv(finished / "anchors.csv").itertuples(index=False, name=None))
    return plain.frame_of(streams, finished.points.json()["thresholds"], anchors)


def allocated(sizes, quota, cap, pool_up_to):
    """`sizes` has a row a cell and a column a device. Each device has one route."""
    devices = [f"d{device}" for device in range(len(sizes[0]))]
    cells = {
        ("r", f"c{cell}"): np.concatenate(
            [moments_of(device, 100 * cell + np.arange(n)) for device, n in enumerate(row)]
        )
        for cell, row in enumerate(sizes)
    }
    quotas, fleet = dict.fromkeys(cells, quota), Fleet.of(devices, devices)
    strata = stratify(cells, quotas, fleet.device_of_route, pool_up_to)
    allocate(strata, Budget(quotas, cap))
    return strata, quotas, fleet


def test_the_default_allocation_is_160_clips():
    study = Study(systems=["A", "B", "C"], preregistration={"path": "p"})
    quotas = {"A": 14, "B": 14, "C": 14, "A+B": 12, "A+C": 10, "B+C": 10, "A+B+C": 6}
    assert {cell: study.quota(cell) for cell in quotas} == quotas


def test_cells_are_those_of_the_plain_frame(finished, frame):
    counts = {
        (row["set"], row["regime"], row["cell"]): row["N_cell"] for row in finished.sample.json()["cells"]
    }
    sizes = frame.groupby(["set", "regime", "cell"]).size().to_dict()
    assert {key: size for key, size in counts.items() if key[0] in ("S1", "S2") and size} == sizes
    clips = finished.sample.table("manifest.csv").query("set in ('S1', 'S2')")
    assert len(clips.merge(frame)) == len(clips) > 150


def test_the_manifest_keeps_caps_phases_and_calibration(finished):
    clips = finished.sample.table("manifest.csv")
    most = clips.groupby(["set", "device"]).size().groupby("set").max()
    assert most["S1"] <= 10 and most["S2"] <= 6 and most["S3_hard"] <= 8
    assert clips.query("phase == 1").groupby("set").size().to_dict() == {"S1": 60, "S2": 3, "S3": 60}
    calibration = clips[clips["calibration"]]
    assert Counter(calibration["set"]) == {"S1": 3, "S2": 3, "S3": 2}
    assert Counter(calibration["regime"]) == {"manual": 4, "engaged": 4}
    for _, cell in clips.query("set in ('S1', 'S2')").groupby(["regime", "cell"]):
        assert (1 / cell["pi"]).sum() == pytest.approx(cell["N_covered_cell"].iloc[0])


@given(
    st.lists(st.lists(st.integers(0, 12), min_size=6, max_size=6), min_size=1, max_size=4),
    st.integers(0, 15),
    st.integers(1, 8),
)
def test_no_draw_breaks_a_cap_or_a_quota(sizes, quota, cap):
    clips = draw("S1", *allocated(sizes, quota, cap, cap), 0, Guard()).clips
    assert max(Counter(clip.device for clip in clips).values(), default=0) <= cap
    assert max(Counter(clip.cell for clip in clips).values(), default=0) <= quota
    assert len({(clip.route, clip.t) for clip in clips}) == len(clips)


def test_over_repeated_draws_units_come_up_at_their_pi_and_totals_are_unbiased(frame, fleet):
    events, repeats = frame[frame["set"] == "S1"].sort_values(["route", "t"]), 500
    owners = dict(events[["route", "device"]].to_numpy())
    cars = Fleet.of(list(owners), list(owners.values()))
    events["moment"] = moments_of(events["route"].map(list(owners).index), events["t"])
    events["y"] = [fleet.onset(*each) is not None for each in zip(events["route"], events["t"], strict=True)]
    cells = {cell: units["moment"].to_numpy() for cell, units in events.groupby(["regime", "cell"])}
    quotas = dict.fromkeys(cells, 8)
    strata = stratify(cells, quotas, cars.device_of_route, 10)
    allocate(strata, Budget(quotas, 10))
    events["pi"] = events["moment"].map(
        {unit: each.draws / len(each.units) for each in strata for unit in each.units}
    )
    units = {(unit.route, unit.t): unit for unit in events.itertuples()}
    seen, totals = Counter(), []
    for seed in range(repeats):
        clips = draw("S1", strata, quotas, cars, seed, Guard()).clips
        assert max(Counter(clip.device for clip in clips).values()) <= 10
        assert all(clip.pi == units[clip.route, clip.t].pi for clip in clips)
        seen.update((clip.route, clip.t) for clip in clips)
        totals.append(sum(units[clip.route, clip.t].y / clip.pi for clip in clips))
    low, high = binom.interval(1 - 1e-5, repeats, events["pi"])
    counts = np.array([seen[place] for place in units])
    assert ((low <= counts) & (counts <= high)).all()
    assert abs(np.mean(totals) - events.query("pi > 0")["y"].sum()) < 4 * np.std(totals) / repeats**0.5


def test_silent_rows_come_up_at_their_pi_until_the_guard_removes_a_draw():
    design, repeats = allocated([[60, 30, 10]], 9, 6, 0), 1000
    clips = [clip for seed in range(repeats) for clip in draw("S2", *design, seed, Guard()).clips]
    seen = Counter((clip.route, clip.t, clip.pi) for clip in clips)
    assert len(seen) == 100 and all(clip.pi_exact for clip in clips)
    assert all(abs(count / repeats - pi) < 4.5 * (pi / repeats) ** 0.5 for (_, _, pi), count in seen.items())
    guarded = draw("S2", *design, 0, Guard(15))
    assert guarded.removed_by_guard and not all(clip.pi_exact for clip in guarded.clips)
    assert pd.DataFrame(map(dict, guarded.clips)).groupby("route")["t"].diff().min() > 15


def test_a_queue_shows_nothing_of_the_design(finished):
    clips, files = finished.sample.table("manifest.csv").set_index("clip_id"), finished.sample.report.files
    queues = [name for name in files if name.startswith("queues/")]
    assert len(queues) == 10
    for name in queues:
        queue = finished.sample.table(name)
        assert list(queue) == ["clip_id", "task"] and queue["clip_id"].is_monotonic_increasing
        assert queue["clip_id"].str.fullmatch("c[0-9a-f]{12}").all()
    ranks = clips.sort_index().assign(rank=range(len(clips)))
    for column in ("set", "cell", "regime", "fired_A_val10"):
        assert kruskal(*(group["rank"] for _, group in ranks.groupby(column))).pvalue > 0.001


def test_no_clip_stands_out_by_breaking_a_cycle_of_tasks(finished):
    queue = finished.sample.table("queues/phase2/R1.csv").query("task != 'outcome'")
    others = queue.merge(finished.sample.table("manifest.csv")).query("set != 'S3_hard'")
    gaps = np.diff(np.flatnonzero(others["task"] == "event"))
    assert len(gaps) > 30 and (gaps == 3).mean() < 0.5


def test_raters_rotate_and_the_event_goes_to_one_who_has_not_seen_the_prefix(finished):
    clips = finished.sample.table("manifest.csv").query("not calibration")
    turns = Counter(zip(clips["prefix_raters"], clips["event_raters"], strict=True))
    assert set(turns) == {("R1 R2", "R3"), ("R2 R3", "R1"), ("R3 R1", "R2")}
    assert max(turns.values()) - min(turns.values()) <= 1
    assert clips["outcome_raters"].notna().mean() == pytest.approx(0.25, abs=0.02)


def test_a_union_frame_misses_no_alert(finished, study):
    assert any(row["outside_every_event"] for row in finished.sample.json()["missed_alerts"])
    study.study(tables='[sampling]\nframe = "union"\n')
    study.run("operating-points", keep="thresholds.json")
    missed = study.run("sample").json()["missed_alerts"]
    assert not any(row["outside_every_event"] + row["not_frame_alerts"] for row in missed)


def test_candidates_that_a_sheet_hides_are_pointed_out(study):
    rows = study.read("candidates.csv")
    with xlsxwriter.Workbook(study / "candidates.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, list(rows[0]))
        for number, row in enumerate(rows, start=1):
            sheet.write_row(number, 0, list(row.values()))
        sheet.set_row(2, options={"hidden": True})
    cautions = study.run("sample", candidates="candidates.xlsx").json()["cautions"]
    assert "hides or filters out 1 of the rows, the first being row 3" in " ".join(cautions)


def test_eligible_candidates_are_drawn_by_quota(study):
    rows = [row | {"pi": ""} for row in study.read("candidates.csv") if row["cell"] == "background"]
    study.write("candidates.csv", rows)
    clips = study.run("sample").table("manifest.csv").query("set == 'S3'")
    assert clips["pi"].tolist() == [15 / len(rows)] * 15
    study.write("candidates.csv", [*rows[:2], rows[2] | {"t": "9000"}])
    with pytest.raises(InputError, match="row 4, column t: '9000' has no score"):
        study.run("sample")


def label_phase_one(study, warranted):
    clips = [clip for clip in study.read("manifest.csv") if clip["phase"] == "1"]
    rows = [
        {"clip_id": clip["clip_id"], "warranted": int(place < warranted), "event": 0, "onset": ""}
        for place, clip in enumerate(clips)
    ]
    study.write("consensus.csv", rows)
    return {"manifest": "manifest.csv", "labels": "consensus.csv"}


def test_a_share_of_exactly_a_quarter_moves_nothing(study, finished):
    done = study.run("sample", **label_phase_one(study, 15))
    assert (
        done.report.files["manifest.csv"] == finished.sample.report.files["manifest.csv"] and not done.gates
    )


def test_the_trigger_moves_phase_two_once_it_is_logged_and_changes_no_pi_or_rater(study, finished):
    files, before = label_phase_one(study, 14), finished.sample.table("manifest.csv")
    unlogged = study.run("sample", **files)
    assert "nothing moves until that is logged" in unlogged.gates
    assert unlogged.table("manifest.csv").equals(before)

    done = study.run("sample", keep="manifest.csv", decisions=study.decide("phase2,S2,S1"), **files)
    after, moved = done.table("manifest.csv"), done.json()["trigger"]["moved"]
    assert not done.gates and moved > 0 and len(after) == len(before)
    raters = ["prefix_raters", "event_raters", "outcome_raters"]
    assert len(after.merge(before, on=["clip_id", "pi", *raters])) == len(before) - moved
    assert Counter(after["event_raters"]) == Counter(before["event_raters"])
    added = after[after["reallocated"]]
    assert (
        added["cell"].str.contains("+", regex=False).all()
        and not added["stratum"].isin(before["stratum"]).any()
    )
    assert after.query("set == 'S1'").groupby("device").size().max() <= 10
    for _, cell in after.query("set in ('S1', 'S2')").groupby(["regime", "cell"]):
        assert (1 / cell["pi"]).sum() == pytest.approx(cell["N_covered_cell"].iloc[0])
    assert "no row for the setting phase2" in study.shrink().run("warning-study").gates


def test_a_silent_clip_with_a_first_record_is_not_dropped(study):
    started = [clip["clip_id"] for clip in study.read("manifest.csv") if clip["set"] == "S2"]
    first = [clip["clip_id"] for clip in study.read("manifest.csv") if clip["phase"] == "1"]
    records = [
        {"clip_id": clip, "rater": rater, "task": "prefix", "prompt_warranted_now": "D"}
        for rater, clips in (("R1", [*first, *started]), ("R2", first))
        for clip in clips
    ]
    (study / "ratings.jsonl").write_bytes(dump_json_lines(records))
    study.run("consensus", keep="consensus.csv")
    files = {"manifest": "manifest.csv", "labels": "consensus.csv", "decisions": study.decide("phase2,S2,S1")}
    trigger = study.run("sample", **files).json()["trigger"]
    assert trigger["fired"] and trigger["moved"] == 0


def test_a_float32_score_reaches_the_typed_threshold_that_it_prints_as(folder):
    place = {"split": "test", "regime": "manual", "device": "d", "route": "r", "speed": 5}
    scores = np.array([0.1, 0.7, 0.1], dtype=np.float32)
    pl.DataFrame({**place, "t": [0.0, 0.2, 0.4], "A": scores}).write_parquet(folder / "scores.parquet")
    folder.study('systems = ["A"]\n', "[alerts]\nrates = [10]\n")

    def sample_at(threshold):
        points = {"val10": threshold, "test10": 0.9}
        (folder / "thresholds.json").write_bytes(dump_json({"thresholds": {"A": {"manual": points}}}))
        return folder.run("sample", exclude=None, candidates=None)

    typed = sample_at(0.7)
    assert typed.json()["frame"]["alerts"] == 1 and compares_float32_scores(typed.run)
    assert cautions_of(typed)["study-float32-scores"]["stored"] == float(scores[1])
    for threshold, alerts in ((0.6, 1), (0.69999999, 0)):
        other = sample_at(threshold)
        assert other.json()["frame"]["alerts"] == alerts and not compares_float32_scores(other.run)
        assert "study-float32-scores" not in cautions_of(other)
