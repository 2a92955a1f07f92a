"""The peer of ink_validation.py: the same point metrics, one map at a time.

Only the AUC is scikit-learn's. Its other metrics are slower than these lines of NumPy, and would flatter us.

Usage: ink_sklearn.py LABELS MASK MAP...
"""

import json
import sys

import numpy as np
from PIL import Image
from sklearn.metrics import roc_auc_score


def load(path):
    return np.load(path) if path.endswith(".npy") else np.asarray(Image.open(path))


def measure(path, ink, mask):
    scores = load(path)[mask]
    if scores.dtype == np.uint8:
        scores = scores / np.float32(255)
    tn, fp, fn, tp = np.bincount(ink * np.uint8(2) + (scores >= 0.5), minlength=4).tolist()
    return {
        "confusion": {"tp": tp, "tn": tn, "fp": fp, "fn": fn},
        "roc_auc": roc_auc_score(ink, scores),
        "balanced_accuracy": (tp / (tp + fn) + tn / (tn + fp)) / 2,
        "f1": 2 * tp / (2 * tp + fp + fn),
        "brier": np.square(scores.astype(float) - ink).mean(),
        "ink_background_margin": scores[ink].mean(dtype=float) - scores[~ink].mean(dtype=float),
    }


def main(labels, mask, *maps):
    inside = load(mask) > 0
    ink = load(labels)[inside] > 0
    print(json.dumps([measure(path, ink, inside) for path in maps]))


if __name__ == "__main__":
    main(*sys.argv[1:])
