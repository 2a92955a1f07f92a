"""A synthetic audit of two detectors: clips from 36 devices, with likely events sampled more often."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jobs.formats.tables import write_csv

DEVICES = 36
CLIPS_A_DEVICE = 400

ESTIMATES = """\
[events]
kind = "total"
y = "event"

[recall_a]
kind = "ratio"
y = "event * (score_a >= 0.5)"
x = "event"

[recall_b]
kind = "ratio"
y = "event * (score_b >= 0.5)"
x = "event"

[gain]
kind = "difference"
of = ["recall_a", "recall_b"]

[auroc_a]
kind = "auroc"
score = "score_a"
label = "event"

[lead_seconds]
kind = "median"
y = "lead"
where = "lead IS NOT NULL"

[agreement]
kind = "kappa"
a = "event"
b = "second_label"
"""

OPTIONS = """\
[bootstrap]
table = "clips.csv"
estimates = "estimates.toml"
cluster = "device"
inclusion-probability = "pi"
by = "regime"
"""


def demo(folder: Path) -> Iterator[list[str]]:
    random = np.random.default_rng(0)
    device = np.repeat(np.arange(DEVICES), CLIPS_A_DEVICE)
    count = len(device)
    event = random.random(count) < 0.05
    # Some devices are hard for both detectors, which is why clips cannot be resampled one by one.
    ease = random.normal(0, 0.6, DEVICES)[device] + random.normal(0, 0.7, count)
    score_a, score_b = (
        1 / (1 + np.exp(2 - event * skill - ease - random.normal(0, 0.7, count))) for skill in (3.2, 2.5)
    )
    pi = np.where(np.maximum(score_a, score_b) >= 0.5, 0.6, 0.15)
    lead = random.gamma(4, 0.8, count)
    columns = {
        "device": [f"{number + 1:03}" for number in device],
        "regime": random.choice(["manual", "engaged"], count).tolist(),
        "pi": pi.tolist(),
        "event": event.tolist(),
        "second_label": (event ^ (random.random(count) < 0.015)).tolist(),
        "score_a": score_a.round(4).tolist(),
        "score_b": score_b.round(4).tolist(),
        "lead": [
            round(float(lead[row]), 1) if event[row] and score_a[row] >= 0.5 else None for row in range(count)
        ],
    }
    sampled = np.flatnonzero(random.random(count) < pi)
    rows = ([column[row] for column in columns.values()] for row in sampled)
    (folder / "clips.csv").write_bytes(write_csv(list(columns), rows))
    (folder / "estimates.toml").write_text(ESTIMATES, encoding="utf-8")
    (folder / "jobs.toml").write_text(OPTIONS, encoding="utf-8")
    yield ["bootstrap", "--out", "results"]
