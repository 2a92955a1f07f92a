"""Time the whole `submit ink-validation` command on synthetic maps, beside a scikit-learn script."""

import argparse
import json
import math
import os
import sys
import tempfile
import time
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

Image.MAX_IMAGE_PIXELS = None
STROKE = 16


def save(values, path):
    if path.suffix == ".npy":
        np.save(path, values)
    else:
        Image.fromarray(values).save(path, **({"compress_level": 1} if path.suffix == ".png" else {}))
    return str(path)


def write_maps(folder, options):
    """Labels, a mask of every pixel, and noisy scores: the prediction's, then each control's."""
    random = np.random.default_rng(0)
    if options.labels:
        labels, ink = options.labels, np.asarray(Image.open(options.labels)) > 0
    else:
        blocks = random.random((options.side // STROKE + 1,) * 2) < 0.1
        ink = blocks.repeat(STROKE, axis=0).repeat(STROKE, axis=1)[: options.side, : options.side]
        labels = save(ink * np.uint8(255), folder / f"labels.{options.format}")
    paths = [labels, save(np.full(ink.shape, 255, np.uint8), folder / f"mask.{options.format}")]
    for index in range(1 + options.controls):
        logits = random.standard_normal(ink.shape, np.float32) + ink * np.float32(2 / (1 + 2 * index)) - 1
        scores = 1 / (1 + np.exp(-logits))
        if options.dtype != "float32":
            scores = np.rint(scores * np.iinfo(options.dtype).max).astype(options.dtype)
        paths.append(save(scores, folder / f"map-{index}.{options.format}"))
    return paths


def watch(command, folder):
    """Run a command. Return its JSON, its seconds, and the peak MB of all its processes and of one."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JOBS_")}
    together = largest = 0
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = psutil.Popen(command, stdout=out, stderr=errors, cwd=folder, env=environment)
        for tick in takewhile(lambda _: process.poll() is None, count()):
            with suppress(psutil.Error):
                if tick % 25 == 0:  # looking for children at every tick would take a tenth of a core
                    family = [process, *process.children(recursive=True)]
                sizes = [each.memory_info().rss for each in family]
                together, largest = max(together, sum(sizes)), max(largest, *sizes)
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        out.seek(0)
        errors.seek(0)
        if process.returncode not in (0, 4):
            sys.exit(errors.read().decode())
        return json.load(out), seconds, together / 1e6, largest / 1e6


def compare(report, peer):
    ours = [report["evaluation"], *(control["metrics"] for control in report["controls"])]
    for own, other in zip(ours, peer, strict=True):
        assert own["confusion"] == other["confusion"]
        for name in ("roc_auc", "balanced_accuracy", "f1", "brier", "ink_background_margin"):
            assert math.isclose(own[name], other[name], rel_tol=0, abs_tol=1e-12), name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", choices=["uint8", "uint16", "float32"], default="uint8")
    parser.add_argument("--format", choices=["tif", "png", "npy"], default="tif")
    parser.add_argument("--side", type=int, default=8000)
    parser.add_argument("--controls", type=int, default=3, choices=range(10))
    parser.add_argument("--labels", type=os.path.abspath, help="A binary image to use as the labels.")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        labels, mask, prediction, *controls = paths = write_maps(Path(scratch), options)
        command = [sys.executable, "-m", "jobs", "submit", "ink-validation", "--json", "--out", "bundle"]
        command += ["--prediction", prediction, "--labels", labels, "--validation-mask", mask]
        command += [f"--control=control-{index}={path}" for index, path in enumerate(controls)]
        report, seconds, together, largest = watch(command, scratch)
        print(f"holdout-jobs  {seconds:6.1f} s  {together:6.0f} MB in all, {largest:.0f} MB in one process")
        for stage in json.loads(Path(scratch, "bundle", "run.json").read_bytes())["stages"]:
            print(f"  {stage['name']:<12}{stage['shard_seconds']:6.1f} s in {stage['shards']} shards")
        if not options.no_peer:
            script = Path(__file__).resolve().with_name("ink_sklearn.py")
            peer, peer_seconds, peer_memory, _ = watch([sys.executable, script, *paths], scratch)
            compare(report, peer)
            print(f"scikit-learn  {peer_seconds:6.1f} s  {peer_memory:6.0f} MB")
            print(
                f"{peer_seconds / seconds:.1f} times as fast, in {together / peer_memory:.0%} of the memory"
            )


if __name__ == "__main__":
    main()
