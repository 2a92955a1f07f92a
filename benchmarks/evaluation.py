"""The whole evaluation command, beside a plain PyTorch script and ONNX Runtime's bare forward pass.

    python benchmarks/evaluation.py [--crops 500]

The crops are synthetic, and the two ResNet-18 U-Nets are trained for a few steps, so that their
predictions have both classes. Each command starts cold, with an empty store.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import torch
from PIL import Image

from jobs.demo.positive_holdout import paint_scenes, write_study
from jobs.inference.backends.onnx import import_runtime
from jobs.inference.pytorch.networks import build
from jobs.inference.pytorch.training import train
from jobs.inference.spec import Architecture

UNET = Architecture(architecture="Unet", encoder="resnet18")
ROLES = ("reference", "candidate")
MODELS = [f"{role}=models/{role}.safetensors" for role in ROLES]


def timed(folder, *command):
    """Wall seconds, and the peak megabytes of the command's own process and of its largest child."""
    environment = os.environ | {"JOBS_STORE": tempfile.mkdtemp(dir=folder), "JOBS_BROKER": ""}
    started, own, child = time.perf_counter(), 0, 0
    process = psutil.Popen([sys.executable, *command], cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            own = max(own, process.memory_info().rss)
            child = max([child, *(each.memory_info().rss for each in process.children())])
        with suppress(psutil.TimeoutExpired):
            process.wait(2)  # looking for children is not free, and both cores are taken
    return time.perf_counter() - started, own / 1e6, child / 1e6


def prepare(folder, crops):
    training = list(paint_scenes(1, 12, 320))
    images, masks = np.stack([each.image for each in training]), np.stack([each.mask for each in training])
    checkpoints = dict(zip(ROLES, train(UNET, images, masks, [10, 20]), strict=True))
    selected = next(count for count in range(crops, 2 * crops + 2) if count - (count + 6) // 11 == crops)
    write_study(
        folder, training, list(paint_scenes(2, selected, 320)), checkpoints, UNET
    )  # some get deferred
    protocol = json.loads((folder / "protocol.json").read_text())
    protocol["review_limits"] = {"vertices": 100 * selected, "bytes": 64 << 20}
    (folder / "protocol.json").write_text(json.dumps(protocol))
    reviews = ["--review", "review-a.json", "--review", "review-b.json"]
    options = ["--protocol", "protocol.json", "--exclude", "training", *reviews]
    timed(folder, "-m", "jobs", "submit", "freeze-positive-holdout", "candidates", "frozen", *options)


def onnx_seconds_a_crop(folder, batches=25):
    batch = torch.randn(2, 3, 320, 320)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(build(UNET, "benchmark").eval(), (batch,), folder / "unet.onnx", dynamo=False)
    session = import_runtime().InferenceSession(folder / "unet.onnx")
    feed = {session.get_inputs()[0].name: batch.numpy()}
    session.run(None, feed)
    started = time.perf_counter()
    for _ in range(batches):
        session.run(None, feed)
    return (time.perf_counter() - started) / (2 * batches)


def differing_pixels(folder):
    pairs = [
        (path, folder / "ours/predictions" / path.relative_to(folder / "plain"))
        for path in folder.glob("plain/*/*")
    ]
    return sum(
        int((np.asarray(Image.open(one)) != np.asarray(Image.open(other))).sum()) for one, other in pairs
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crops", type=int, default=500)
    crops = parser.parse_args().crops
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        prepare(folder, crops)
        plain = timed(
            folder, Path(__file__).with_name("evaluation_plain.py").resolve(), "frozen", "plain", *MODELS
        )
        models = [f"--model={model}" for model in MODELS]
        ours = timed(
            folder,
            "-m",
            "jobs",
            "submit",
            "evaluate-positive-holdout",
            "frozen",
            "ours",
            *models,
            "--device=cpu",
        )
        limit = 2 * crops * onnx_seconds_a_crop(folder)
        samples = json.loads((folder / "ours/positive-evaluation-report.json").read_text())["samples"]
        print(f"{samples} crops, two models, {os.cpu_count()} cores")
        print(f"plain script  {plain[0]:6.1f} s  {plain[1]:.0f} MB")
        print(f"holdout-jobs  {ours[0]:6.1f} s  {ours[1]:.0f} MB, and {ours[2]:.0f} MB a pool process")
        print(f"ONNX Runtime  {limit:6.1f} s  forward passes alone, scaled up from 50 crops")
        print(f"{plain[0] / ours[0]:.2f} times as fast; {differing_pixels(folder)} predicted pixels differ")
        stages = json.loads((folder / "ours/run.json").read_text())["stages"]
        print(
            "seconds in shards:", ", ".join(f"{each['name']} {each['shard_seconds']:.1f}" for each in stages)
        )
        print(f"--help        {min(timed(folder, '-m', 'jobs', '--help')[0] for _ in range(5)):6.2f} s")


if __name__ == "__main__":
    main()
