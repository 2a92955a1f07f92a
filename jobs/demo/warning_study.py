"""A whole warning study on a synthetic fleet, with simulated raters."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator

from jobs.demo.fleet import SEEN_AFTER, SEEN_BEFORE, STEP, Fleet
from jobs.demo.study_folder import queued, read_rows, write_study
from jobs.formats.documents import dump_json_lines
from jobs.formats.tables import write_csv
from jobs.warning_study.protocol.columns import coded
from jobs.warning_study.streams.alerting import Thresholds
from jobs.warning_study.streams.timeline import NEVER, Moments, first_between, moments_of, spaced, ticks

Record = dict[str, object]

COOLDOWN = 60  # seconds, as a study has by default
SLIPS = 0.04  # the share of a rater's answers that are wrong or unsure

CONFIG = """\
[operating-points]
study = "study.toml"
scores = "scores.parquet"

[sample]
study = "study.toml"
scores = "scores.parquet"
thresholds = "points/thresholds.json"
exclude = "anchors.csv"
candidates = "candidates.csv"

[consensus]
study = "study.toml"
manifest = "sample/manifest.csv"
ratings = "ratings.jsonl"

[warning-study]
study = "study.toml"
scores = "scores.parquet"
thresholds = "points/thresholds.json"
manifest = "sample/manifest.csv"
labels = "consensus/consensus.csv"
"""


class Place(NamedTuple):
    route: str
    regime: str
    device: str
    t: float


def write_candidates(folder: Path, fleet: Fleet, count: int = 100) -> None:
    """Clips that a miner found without the systems: half at hazards, and the rest anywhere."""
    random = np.random.default_rng(1)
    test_rows = fleet.scores.filter(split="test")
    routes = test_rows.select("route", "regime", "device").unique().sort("route")
    at_hazards = []
    anywhere = []
    for route, regime, device in routes.rows():
        for onset in fleet.hazards[route]:
            t = round(onset + random.choice([-4, -2, 0.4, 2]), 1)
            at_hazards.append(Place(route, regime, device, t))
        for t in range(7, 590, 97):
            anywhere.append(Place(route, regime, device, float(t)))
    at_hazards = _shuffled(at_hazards, random)
    anywhere = _shuffled(anywhere, random)

    half = count // 2
    drawn = {}
    for cell, places in (("demanding", at_hazards), ("background", anywhere)):
        pi = min(1, half / len(places))
        for place in places[:half]:
            drawn[place] = (*place, "S3", cell, pi)
    eligible = [(*place, "S3_hard", "hard_response", None) for place in at_hazards[half : 2 * count]]

    candidates = write_csv([*Place._fields, "set", "cell", "pi"], [*drawn.values(), *eligible])
    anchors = write_csv(["route", "t"], [(place.route, place.t) for place in drawn])
    (folder / "candidates.csv").write_bytes(candidates)
    (folder / "anchors.csv").write_bytes(anchors)


def _shuffled(places: list[Place], random: Generator) -> list[Place]:
    return [places[index] for index in random.permutation(len(places))]


def rate(fleet: Fleet, rater: str, clip: Mapping[str, str], task: str, random: Generator) -> Record:
    """A simulated record. The adjudicator is always right."""
    t = float(clip["t"])
    onset = fleet.onset(clip["route"], t)
    slips = rater != "ADJ" and random.random() < SLIPS
    seen = None if onset is None else round(onset + random.normal(0, 0.2), 1)
    record: Record = {"clip_id": clip["clip_id"], "rater": rater, "task": task}
    if task == "prefix":
        return record | _prefix_answers(t, seen, slips, random)
    return record | _event_answers(t, seen, slips)


def _prefix_answers(t: float, seen: float | None, slips: bool, random: Generator) -> Record:
    right, wrong = ("D", "A") if seen is None else ("A", "D")
    answers: Record = {"prompt_warranted_now": random.choice(["Q", wrong]) if slips else right}
    if seen is not None and seen <= t - 1:  # it takes a second to see a hazard in the prefix
        answers["onset_interval_s"] = [seen, round(seen + 0.4, 1)]
        answers["compatibility"] = "sustained"
        answers["concern_persists"] = "ongoing"
    return answers


def _event_answers(t: float, seen: float | None, slips: bool) -> Record:
    if seen is None:
        return {"event_type": "none"}
    clip_end = round(t + SEEN_BEFORE, 1)
    return {
        "event_type": "swerve" if slips else "hard_brake",
        "event_onset_s": min(max(seen, t), clip_end),
        "ongoing_at_anchor": seen < t,
    }


def true_recall(fleet: Fleet, thresholds: Thresholds) -> bytes:
    """Each system's recall of all the hazards of the test split, which no real study can know."""
    rows = []
    for system, by_regime in thresholds.items():
        for regime, by_point in by_regime.items():
            scores = fleet.scores.filter(split="test", regime=regime)
            moments, onsets = _timeline(fleet, scores)
            starts = onsets - ticks(SEEN_BEFORE)
            ends = onsets + ticks(SEEN_AFTER)
            for point, threshold in by_point.items():
                reaches = scores[system].to_numpy() >= threshold
                alerts = spaced(moments[reaches], ticks(COOLDOWN))
                is_detected = first_between(alerts, starts, ends) != NEVER
                rows.append((system, regime, point, len(onsets), is_detected.mean()))
    return write_csv(["system", "regime", "point", "hazards", "event_recall"], rows)


def _timeline(fleet: Fleet, scores: pl.DataFrame) -> tuple[Moments, Moments]:
    """The moments of these rows, and those of the hazards on their routes."""
    routes, numbers = coded(scores["route"])
    onsets = [moments_of(number, fleet.hazards[route]) for number, route in enumerate(routes)]
    return moments_of(numbers, scores["t"]), np.concatenate(onsets)


def demo(folder: Path) -> Iterator[list[str]]:
    fleet = Fleet.generate({"val": 24, "test": 90})
    fleet.scores.write_parquet(folder / "scores.parquet")
    moment = f"[analysis]\nrows_per_moment = {round((SEEN_BEFORE + SEEN_AFTER) / STEP)}\n"
    write_study(folder, "Three warning systems", 'systems = ["A", "B", "C"]\n', moment)
    write_candidates(folder, fleet)
    (folder / "jobs.toml").write_text(CONFIG, encoding="utf-8")
    yield ["operating-points", "--out", "points"]

    thresholds = json.loads((folder / "points/thresholds.json").read_bytes())["thresholds"]
    (folder / "truth.csv").write_bytes(true_recall(fleet, thresholds))
    yield ["sample", "--out", "sample"]

    random = np.random.default_rng(2)
    tasks = queued(folder / "sample")
    records = [rate(fleet, *task, random) for task in tasks]
    (folder / "ratings.jsonl").write_bytes(dump_json_lines(records))
    yield ["consensus", "--out", "before-adjudication"]

    clips = {clip["clip_id"]: clip for _, clip, _ in tasks}
    disputes = read_rows(folder / "before-adjudication/needs-adjudication.csv")
    for dispute in disputes:
        clip = clips[dispute["clip_id"]]
        records.append(rate(fleet, "ADJ", clip, dispute["task"], random))
    (folder / "ratings.jsonl").write_bytes(dump_json_lines(records))
    yield ["consensus", "--out", "consensus"]
    yield ["warning-study", "--out", "results"]
