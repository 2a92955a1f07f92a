"""The peer of ink_ranking.py: one model's ROC AUC on each segment and pooled, in a scikit-learn loop.

Each resample draws tiles within each segment, and scores their pixels again. It computes no other metric.

Usage: ink_ranking_sklearn.py TABLE MODEL RESAMPLES SEGMENTS
"""

import csv
import json
import sys
import time
from pathlib import Path

import numpy as np
from ink_sklearn import load
from sklearn.metrics import roc_auc_score

TILE = 256


def tiles_of(values):
    tiles = []
    for top in range(0, values.shape[0], TILE):
        for left in range(0, values.shape[1], TILE):
            tiles.append(values[top : top + TILE, left : left + TILE].ravel())
    return tiles


def aucs(segments, drawn):
    """`drawn` has the numbers of each segment's tiles."""
    found = {}
    all_ink = []
    all_scores = []
    for name, (ink, scores) in segments.items():
        all_ink.append(np.concatenate([ink[tile] for tile in drawn[name]]))
        all_scores.append(np.concatenate([scores[tile] for tile in drawn[name]]))
        found[name] = roc_auc_score(all_ink[-1], all_scores[-1])
    if len(segments) > 1:
        found["pooled"] = roc_auc_score(np.concatenate(all_ink), np.concatenate(all_scores))
    return found


def main(table, model, resamples, most_segments):
    started = time.process_time()
    segments = {}
    for row in csv.DictReader(Path(table).read_text().splitlines()):
        if row["model"] == model and len(segments) < int(most_segments):
            segments[row["segment"]] = tiles_of(load(row["labels"]) > 0), tiles_of(load(row["prediction"]))
    counts = {name: len(ink) for name, (ink, _) in segments.items()}
    points = aucs(segments, {name: range(count) for name, count in counts.items()})
    after_points = time.process_time()

    random = np.random.default_rng(0)
    for _ in range(int(resamples)):
        aucs(segments, {name: random.integers(count, size=count) for name, count in counts.items()})
    seconds = {"points": after_points - started, "resamples": time.process_time() - after_points}
    print(json.dumps({"roc_auc": points, "cpu_seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
