"""The two floors of `evaluation.py`, on ONNX Runtime. Like the local pool, each has one process a core.

    evaluation_bare.py loop FROZEN OUT MODEL…     reads each crop and label, predicts, counts, writes the mask
    evaluation_bare.py forward FROZEN OUT MODEL…  the forward passes alone, on one batch that is in memory

It prints the CPU and wall seconds of that work. Starting Python and loading the models are left out.
"""

import json
import os
import sys
import time
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from PIL import Image

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
BATCH = 2
MEAN = np.float32([0.485, 0.456, 0.406])[:, None, None]
STD = np.float32([0.229, 0.224, 0.225])[:, None, None]


def open_model(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    input_name = session.get_inputs()[0].name
    return lambda batch: session.run(None, {input_name: batch})[0]


def read_batch(frozen, records):
    images = [np.asarray(Image.open(frozen / record["image"])) for record in records]
    pixels = np.stack(images).transpose(0, 3, 1, 2).astype(np.float32, order="C")
    return (pixels / 255 - MEAN) / STD


def loop(frozen, out, model, batches):
    counts = np.zeros(3, int)
    for records in batches:
        logits = model(read_batch(frozen, records))
        for record, predicted in zip(records, logits[:, 0] >= 0, strict=True):
            label = np.asarray(Image.open(frozen / record["mask"]))
            hits = np.count_nonzero(predicted & (label == 1))
            misses = np.count_nonzero(~predicted & (label == 1))
            false_alarms = np.count_nonzero(predicted & (label == 0))
            counts += (hits, misses, false_alarms)
            Image.fromarray(predicted.astype(np.uint8)).save(out / f"{record['id']}.png")
    return counts


def forward(frozen, out, model, batches):
    batch = read_batch(frozen, batches[0])
    for _ in batches:
        model(batch)
    return np.zeros(3, int)


def timed_share(work, frozen, out, paths, batches):
    models = {Path(path).stem: open_model(path) for path in paths}
    cpu, wall = time.process_time(), time.perf_counter()
    counts = {}
    for role, model in models.items():
        (out / role).mkdir(parents=True, exist_ok=True)
        counts[role] = work(frozen, out / role, model, batches)
    return time.process_time() - cpu, time.perf_counter() - wall, counts


def main():
    name, frozen, out, *paths = sys.argv[1:]
    work = {"loop": loop, "forward": forward}[name]
    lines = Path(frozen, "manifest.jsonl").read_text().splitlines()
    records = [record for record in map(json.loads, lines) if record["split"] == "test"]
    batches = [records[start : start + BATCH] for start in range(0, len(records), BATCH)]

    cores = min(len(os.sched_getaffinity(0)), len(batches))
    shares = [(work, Path(frozen), Path(out), paths, batches[core::cores]) for core in range(cores)]
    with Pool(cores) as pool:
        cpu, wall, counts = zip(*pool.starmap(timed_share, shares), strict=True)
    totals = {role: sum(share[role] for share in counts).tolist() for role in counts[0]}
    print(json.dumps({"cpu": sum(cpu), "wall": max(wall), "counts": totals}))


if __name__ == "__main__":
    main()
