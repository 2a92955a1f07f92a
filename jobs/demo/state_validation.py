"""A gaze detector that follows the head, checked by simulated raters on a synthetic fleet."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from jobs.demo.fleet import ROUTE_ROWS, STEP
from jobs.demo.study_folder import queued, write_study
from jobs.formats.documents import dump_json_lines
from jobs.formats.tables import write_csv


class Act(NamedTuple):
    """Something that a driver does, and what a rater should answer to it."""

    share: float  # of the time
    fires: float  # how often the detector calls it off the road
    view_region: str
    eyes_vs_head: str
    check_kind: str


ACTS = {
    "ahead": Act(0.80, 0.03, "road", "head_and_eyes_on_road", "none"),
    "mirror": Act(0.07, 0.8, "left_mirror", "both_off", "mirror_check"),
    "glance": Act(0.05, 0.03, "instruments", "head_on_eyes_off", "instrument_or_console_check"),
    "away": Act(0.08, 0.9, "down_other", "both_off", "sustained_off_road"),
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
    random = np.random.default_rng(0)
    rows = routes * route_rows
    route, step = np.divmod(np.arange(rows), route_rows)
    device = route % devices

    def happens(where: np.ndarray, chance: float, elsewhere: float) -> np.ndarray:
        return random.random(rows) < np.where(where, chance, elsewhere)

    shares = [act.share for act in ACTS.values()]
    fires = np.array([act.fires for act in ACTS.values()])
    places = random.choice(len(ACTS), rows, p=shares)
    act = np.array(list(ACTS))[places]
    is_off = random.random(rows) < fires[places]
    is_long = happens(act == "away", 0.6, elsewhere=0.1)
    is_invalid = happens(device == 0, 0.5, elsewhere=0.02)
    is_turned = happens(is_off, 0.5, elsewhere=0.03)
    is_lost = happens(is_invalid, 0.9, elsewhere=0.001)
    asymmetry = random.normal(0, 0.3, rows)
    is_occluded = happens(is_invalid, 0.7, elsewhere=0.05)

    state = np.select(
        [is_invalid, is_off & is_long, is_off],
        ["face_invalid", "off_sust", "off_brief"],
        default="on",
    )
    head = np.select(
        [is_lost, is_invalid | is_turned],
        ["kin_invalid", "turned"],
        default="straight",
    )
    return pl.DataFrame(
        {
            "device": np.char.add("car-", device.astype(str)),
            "route": np.char.add("route-", route.astype(str)),
            "t": np.round(step * STEP, 1),
            "regime": np.where(route % 5 < 2, "manual", "engaged"),
            "state": state,
            "head": head,
            "ear_conf_asym": np.round(asymmetry, 3),
            "act": act,
            "occlusion": np.where(is_occluded, "hand_arm", "none"),
        }
    )


def rate(
    frame: pl.DataFrame, rater: str, clip: Mapping[str, str], random: np.random.Generator
) -> dict[str, object]:
    """A simulated record. The adjudicator is always right."""
    rows = frame.filter(route=clip["route"], t=float(clip["t"]))
    act, occlusion = rows.select("act", "occlusion").row(0)
    if rater != "ADJ" and random.random() < SLIPS:
        act = random.choice(list(ACTS))
    seen = ACTS[act]
    return {
        "clip_id": clip["clip_id"],
        "rater": rater,
        "view_region": seen.view_region,
        "eyes_vs_head": seen.eyes_vs_head,
        "check_kind": seen.check_kind,
        "occlusion": occlusion,
    }


def truth(frame: pl.DataFrame) -> list[tuple[str, str, float]]:
    """The figures over every row, which no real study can know."""
    is_positive = frame["state"].is_in(["off_brief", "off_sust"]).to_numpy()
    acts = frame["act"].to_numpy()
    human = {
        "off_road": acts != "ahead",
        "sustained_off_road": acts == "away",
        "eyes_only": acts == "glance",
    }
    precisions = []
    recalls = []
    for name, is_yes in human.items():
        precisions.append(("precision", name, is_yes[is_positive].mean()))
        recalls.append(("recall", name, is_positive[is_yes].mean()))
    return precisions + recalls


def demo(folder: Path) -> Iterator[list[str]]:
    frame = generate()
    frame.drop("act", "occlusion").write_parquet(folder / "frame.parquet")
    (folder / "truth.csv").write_bytes(write_csv(["estimand", "definition", "value"], truth(frame)))
    write_study(folder, "A gaze detector against raters")
    (folder / "jobs.toml").write_text(CONFIG, encoding="utf-8")
    yield ["state-sample", "--out", "sample"]

    random = np.random.default_rng(1)
    records = []
    clips = {}
    views = defaultdict(set)
    for rater, clip, _ in queued(folder / "sample"):
        record = rate(frame, rater, clip, random)
        records.append(record)
        clips[clip["clip_id"]] = clip
        views[clip["clip_id"]].add(record["view_region"])
    for clip_id, clip in clips.items():
        if len(views[clip_id]) > 1:
            records.append(rate(frame, "ADJ", clip, random))
    (folder / "ratings.jsonl").write_bytes(dump_json_lines(records))
    yield ["state-validation", "--out", "results"]
