"""The peer of ink_validation.py: the same point metrics from scikit-learn, one map at a time.

Usage: ink_sklearn.py LABELS MASK MAP...
"""

import json
import sys
import time

import numpy as np
from PIL import Image
from sklearn.metrics import brier_score_loss, confusion_matrix, roc_auc_score


def load(path):
    return np.load(path) if path.endswith(".npy") else np.asarray(Image.open(path))


def measure(path, ink, mask):
    scores = load(path)[mask]
    if scores.dtype == np.uint8:
        scores = scores / np.float32(255)
    started = time.perf_counter()
    auc = roc_auc_score(ink, scores)
    auc_seconds = time.perf_counter() - started
    tn, fp, fn, tp = confusion_matrix(ink, scores >= 0.5).ravel().tolist()
    return {
        "auc_seconds": auc_seconds,
        "confusion": {"tp": tp, "tn": tn, "fp": fp, "fn": fn},
        "roc_auc": auc,
        "balanced_accuracy": (tp / (tp + fn) + tn / (tn + fp)) / 2,
        "f1": 2 * tp / (2 * tp + fp + fn),
        "brier": brier_score_loss(ink, scores),
        "ink_background_margin": scores[ink].mean(dtype=float) - scores[~ink].mean(dtype=float),
    }


def main(labels, mask, *maps):
    inside = load(mask) > 0
    ink = load(labels)[inside] > 0
    print(json.dumps([measure(path, ink, inside) for path in maps]))


if __name__ == "__main__":
    main(*sys.argv[1:])
