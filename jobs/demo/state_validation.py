"""A gaze detector that follows the head, checked by simulated raters on a synthetic fleet."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from jobs.demo.fleet import ROUTE_ROWS, STEP
from jobs.demo.study_folder import queued, write_study
from jobs.formats.documents import dump_json_lines
from jobs.formats.tables import write_csv

FIELDS = ("view_region", "eyes_vs_head", "check_kind")
# What a driver does: its share of the time, what a rater should answer, and how often the detector fires.
ACTS = {
    "ahead": (0.80, ("road", "head_and_eyes_on_road", "none"), 0.03),
    "mirror": (0.07, ("left_mirror", "both_off", "mirror_check"), 0.8),
    "glance": (0.05, ("instruments", "head_on_eyes_off", "instrument_or_console_check"), 0.03),
    "away": (0.08, ("down_other", "both_off", "sustained_off_road"), 0.9),
}
SLIPS = 0.04

CONFIG = """\
[state-sample]
study = "study.toml"
frame = "frame.parquet"

[state-validation]
study = "study.toml"
manifest = "sample/manifest.csv"
ratings = "ratings.jsonl"
"""


def generate(routes: int = 60, devices: int = 17, route_rows: int = ROUTE_ROWS) -> pl.DataFrame:
    """The frame, with the truth in `act` and `occlusion`. One device's camera is badly placed."""
    random, rows = np.random.default_rng(0), routes * route_rows
    route = np.arange(rows) // route_rows
    device = route % devices
    act = random.choice(len(ACTS), rows, p=[share for share, _, _ in ACTS.values()])
    is_off = random.random(rows) < np.array([fires for _, _, fires in ACTS.values()])[act]
    is_long = random.random(rows) < np.where(act == list(ACTS).index("away"), 0.6, 0.1)
    is_invalid = random.random(rows) < np.where(device == 0, 0.5, 0.02)
    head = np.where(random.random(rows) < np.where(is_off, 0.5, 0.03), "turned", "straight")
    is_lost = random.random(rows) < np.where(is_invalid, 0.9, 0.001)
    return pl.DataFrame(
        {
            "device": np.char.add("car-", device.astype(str)),
            "route": np.char.add("route-", route.astype(str)),
            "t": np.round(np.arange(rows) % route_rows * STEP, 1),
            "regime": np.where(route % 5 < 2, "manual", "engaged"),
            "state": np.select(
                [is_invalid, is_off & is_long, is_off], ["face_invalid", "off_sust", "off_brief"], "on"
            ),
            "head": np.select([is_lost, is_invalid], ["kin_invalid", "turned"], head),
            "ear_conf_asym": np.round(random.normal(0, 0.3, rows), 3),
            "act": np.array(list(ACTS))[act],
            "occlusion": np.where(random.random(rows) < np.where(is_invalid, 0.7, 0.05), "hand_arm", "none"),
        }
    )


def rate(
    frame: pl.DataFrame, rater: str, clip: Mapping[str, str], random: np.random.Generator
) -> dict[str, object]:
    """A simulated record. The adjudicator is always right."""
    act, occlusion = frame.filter(route=clip["route"], t=float(clip["t"])).select("act", "occlusion").row(0)
    seen = random.choice(list(ACTS)) if rater != "ADJ" and random.random() < SLIPS else act
    answers = dict(zip(FIELDS, ACTS[seen][1], strict=True))
    return {"clip_id": clip["clip_id"], "rater": rater, **answers, "occlusion": occlusion}


def truth(frame: pl.DataFrame) -> list[tuple[str, str, float]]:
    """The figures over every row, which no real study can know."""
    fired, acts = frame["state"].is_in(["off_brief", "off_sust"]).to_numpy(), frame["act"].to_numpy()
    human = {"off_road": acts != "ahead", "sustained_off_road": acts == "away", "eyes_only": acts == "glance"}
    precisions = [("precision", name, rows[fired].mean()) for name, rows in human.items()]
    return precisions + [("recall", name, fired[rows].mean()) for name, rows in human.items()]


def demo(folder: Path) -> Iterator[list[str]]:
    frame = generate()
    frame.drop("act", "occlusion").write_parquet(folder / "frame.parquet")
    (folder / "truth.csv").write_bytes(write_csv(["estimand", "definition", "value"], truth(frame)))
    write_study(folder, "A gaze detector against raters")
    (folder / "jobs.toml").write_text(CONFIG)
    yield ["state-sample", "--out", "sample"]

    random, tasks = np.random.default_rng(1), queued(folder / "sample")
    records = [rate(frame, rater, clip, random) for rater, clip, _ in tasks]
    for clip in {clip["clip_id"]: clip for _, clip, _ in tasks}.values():
        if len({record["view_region"] for record in records if record["clip_id"] == clip["clip_id"]}) > 1:
            records.append(rate(frame, "ADJ", clip, random))
    (folder / "ratings.jsonl").write_bytes(dump_json_lines(records))
    yield ["state-validation", "--out", "results"]
