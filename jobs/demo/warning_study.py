"""A whole warning study on a synthetic fleet, with simulated raters."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from jobs.demo.fleet import SEEN_AFTER, SEEN_BEFORE, STEP, Fleet
from jobs.demo.study_folder import queued, read_rows, write_study
from jobs.formats.documents import dump_json_lines
from jobs.formats.tables import write_csv
from jobs.warning_study.streams.timeline import is_near, moments_of, spaced, ticks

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


def write_candidates(folder: Path, fleet: Fleet, count: int = 100) -> None:
    """Clips that a miner found without the systems: some at hazards, and the rest anywhere."""
    random = np.random.default_rng(1)
    routes = (
        fleet.scores.filter(split="test").select("route", "regime", "device").unique().sort("route").rows()
    )
    at_hazards = [
        (*route, round(onset + random.choice([-4, -2, 0.4, 2]), 1))
        for route in routes
        for onset in fleet.hazards[route[0]]
    ]
    anywhere = [(*route, float(t)) for route in routes for t in range(7, 590, 97)]
    at_hazards = [at_hazards[place] for place in random.permutation(len(at_hazards))]
    anywhere = [anywhere[place] for place in random.permutation(len(anywhere))]
    half = count // 2
    drawn = [(*each, "S3", "demanding", min(1, half / len(at_hazards))) for each in at_hazards[:half]]
    drawn += [(*each, "S3", "background", min(1, half / len(anywhere))) for each in anywhere[:half]]
    drawn = list({row[:4]: row for row in drawn}.values())
    eligible = [(*each, "S3_hard", "hard_response", None) for each in at_hazards[half : 2 * count]]
    columns = ["route", "regime", "device", "t", "set", "cell", "pi"]
    (folder / "candidates.csv").write_bytes(write_csv(columns, [*drawn, *eligible]))
    (folder / "anchors.csv").write_bytes(write_csv(["route", "t"], [(row[0], row[3]) for row in drawn]))


def rate(
    fleet: Fleet, rater: str, clip: Mapping[str, str], task: str, random: np.random.Generator
) -> dict[str, object]:
    """A simulated record. The adjudicator is always right."""
    t, record = float(clip["t"]), {"clip_id": clip["clip_id"], "rater": rater, "task": task}
    onset, slips = fleet.onset(clip["route"], t), rater != "ADJ" and random.random() < SLIPS
    seen = None if onset is None else round(onset + random.normal(0, 0.2), 1)
    if task == "prefix":
        answer = random.choice(["Q", "A" if seen is None else "D"]) if slips else "D" if seen is None else "A"
        if seen is None or seen > t - 1:  # it takes a second to see a hazard in the prefix
            return {**record, "prompt_warranted_now": answer}
        ongoing = {"onset_interval_s": [seen, round(seen + 0.4, 1)], "compatibility": "sustained"}
        return {**record, "prompt_warranted_now": answer, **ongoing, "concern_persists": "ongoing"}
    if seen is None:
        return {**record, "event_type": "none"}
    kind = "swerve" if slips else "hard_brake"
    return {
        **record,
        "event_type": kind,
        "event_onset_s": min(max(seen, t), round(t + SEEN_BEFORE, 1)),
        "ongoing_at_anchor": seen < t,
    }


def true_recall(fleet: Fleet, thresholds: Mapping[str, Mapping[str, Mapping[str, float]]]) -> bytes:
    """Each system's recall of all the hazards of the test split, which no real study can know."""
    rows = []
    for system, regimes in thresholds.items():
        for regime, points in regimes.items():
            scores = fleet.scores.filter(split="test", regime=regime)
            routes = scores["route"].unique().sort().to_list()
            moments = moments_of(scores["route"].cast(pl.Enum(routes)).to_physical(), scores["t"])
            onsets = np.concatenate(
                [moments_of(number, fleet.hazards[route]) for number, route in enumerate(routes)]
            )
            middle, reach = (
                onsets - ticks((SEEN_BEFORE - SEEN_AFTER) / 2),
                ticks((SEEN_BEFORE + SEEN_AFTER) / 2),
            )
            for point, threshold in points.items():
                alerts = spaced(moments[scores[system].to_numpy() >= threshold], ticks(60))
                rows.append((system, regime, point, len(onsets), is_near(middle, alerts, reach).mean()))
    return write_csv(["system", "regime", "point", "hazards", "event_recall"], rows)


def demo(folder: Path) -> Iterator[list[str]]:
    fleet = Fleet.generate({"val": 24, "test": 90})
    fleet.scores.write_parquet(folder / "scores.parquet")
    moment = f"[analysis]\nrows_per_moment = {round((SEEN_BEFORE + SEEN_AFTER) / STEP)}\n"
    write_study(folder, "Three warning systems", 'systems = ["A", "B", "C"]\n', moment)
    write_candidates(folder, fleet)
    (folder / "jobs.toml").write_text(CONFIG)
    yield ["operating-points", "--out", "points"]

    thresholds = json.loads((folder / "points/thresholds.json").read_bytes())["thresholds"]
    (folder / "truth.csv").write_bytes(true_recall(fleet, thresholds))
    yield ["sample", "--out", "sample"]

    random, tasks = np.random.default_rng(2), queued(folder / "sample")
    records = [rate(fleet, *task, random) for task in tasks]
    (folder / "ratings.jsonl").write_bytes(dump_json_lines(records))
    yield ["consensus", "--out", "before-adjudication"]

    clips = {clip["clip_id"]: clip for _, clip, _ in tasks}
    disputes = read_rows(folder / "before-adjudication/needs-adjudication.csv")
    records += [rate(fleet, "ADJ", clips[row["clip_id"]], row["task"], random) for row in disputes]
    (folder / "ratings.jsonl").write_bytes(dump_json_lines(records))
    yield ["consensus", "--out", "consensus"]
    yield ["warning-study", "--out", "results"]
