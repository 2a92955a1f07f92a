"""Time the whole `submit ink-ranking` command on synthetic maps, beside a scikit-learn loop.

The loop would take days, so it is timed on some of the models and resamples, and multiplied up. The output
says on how many. Times are CPU seconds of all processes, so more cores flatter neither side.
"""

import argparse
import math
import os
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
from ink_validation import STROKE, save, watch

from jobs.formats.tables import write_csv

RESAMPLES = 2000


def write_table(folder, options):
    random = np.random.default_rng(0)
    suffix = "npy" if options.dtype == "float32" else "tif"
    rows = []
    for segment in range(options.segments):
        blocks = random.random((options.side // STROKE + 1,) * 2) < 0.1
        ink = blocks.repeat(STROKE, axis=0).repeat(STROKE, axis=1)[: options.side, : options.side]
        labels = save(ink * np.uint8(255), folder / f"labels-{segment}.tif")
        for model in range(options.models):
            logits = random.standard_normal(ink.shape, np.float32) + ink * np.float32(2 - 0.05 * model) - 1
            scores = 1 / (1 + np.exp(-logits))
            if options.dtype != "float32":
                scores = np.rint(scores * np.iinfo(options.dtype).max).astype(options.dtype)
            prediction = save(scores, folder / f"{segment}-{model}.{suffix}")
            rows.append([f"segment-{segment}", f"model-{model}", prediction, labels])
    table = folder / "maps.csv"
    table.write_bytes(write_csv(["segment", "model", "prediction", "labels"], rows))
    return table


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_peer(table, report, own_seconds, options):
    script = Path(__file__).resolve().with_name("ink_ranking_sklearn.py")
    ours = {(row["segment"], row["model"]): row["roc_auc"] for row in report["ranking"]}
    segments = 1 if options.peer_one_segment else options.segments
    points = resamples = memory = 0
    for index in range(options.peer_models):
        model = f"model-{index}"
        command = [sys.executable, script, table, model, str(options.peer_resamples), str(segments)]
        peer, _, peak, _ = watch(command, table.parent)
        for segment, roc_auc in peer["roc_auc"].items():
            assert math.isclose(ours[segment, model], roc_auc, rel_tol=0, abs_tol=1e-12), (segment, model)
        points += peer["cpu_seconds"]["points"]
        resamples += peer["cpu_seconds"]["resamples"]
        memory = max(memory, peak)

    print(
        f"scikit-learn, timed on {options.peer_models} of {options.models} models, "
        f"{segments} of {options.segments} segments and "
        f"{options.peer_resamples} of {RESAMPLES:,} resamples: {points:.1f} CPU s for the AUCs, which agree, "
        f"and {resamples:.1f} for the resamples, in {memory:,.0f} MB"
    )
    factor = options.models / options.peer_models
    if segments < options.segments:
        factor *= 2 * options.segments  # each pixel is scored in its segment, and again pooled
    all_points = points * factor
    all_resamples = resamples * factor * RESAMPLES / options.peer_resamples
    for title, seconds in {"AUCs alone": all_points, "with intervals": all_points + all_resamples}.items():
        print(f"  multiplied up, {title}: {seconds:,.0f} CPU s, {seconds / own_seconds:,.1f} times ours")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", choices=["uint8", "uint16", "float32"], default="uint8")
    parser.add_argument("--models", type=int, default=12)
    parser.add_argument("--segments", type=int, default=3)
    parser.add_argument("--side", type=int, default=4000)
    parser.add_argument("--peer-models", type=int, default=1, help="0 leaves the peer out.")
    parser.add_argument("--peer-resamples", type=int, default=1)
    parser.add_argument("--peer-one-segment", action="store_true", help="Time it on one segment, not pooled.")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        table = write_table(Path(scratch), options)
        command = [sys.executable, "-m", "jobs", "submit", "ink-ranking", table, "--json", "--out", "bundle"]
        before = children_seconds()
        report, seconds, together, largest = watch([*command, f"--resamples={RESAMPLES}"], scratch)
        cpu_seconds = children_seconds() - before
        print(
            f"holdout-jobs, with intervals: {cpu_seconds:.1f} CPU s, {seconds:.1f} s at a load of "
            f"{os.getloadavg()[0]:.1f}, {together:.0f} MB in all, {largest:.0f} MB in one process"
        )
        if options.peer_models:
            time_peer(table, report, cpu_seconds, options)


if __name__ == "__main__":
    main()
