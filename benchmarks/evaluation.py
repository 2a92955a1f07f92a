"""The whole evaluation command beside its peers, with two models on synthetic crops of 320×320.

    python -m benchmarks.evaluation overhead   1,000 crops and 1×1 convolutions, against a bare loop
    python -m benchmarks.evaluation unet       400 crops and ResNet-18 U-Nets, against bare forward passes
    python -m benchmarks.evaluation plain      the same, and against a plain PyTorch script too
    python -m benchmarks.evaluation small --before DIR   10 crops, and `verify`, against another checkout

The sides take turns, and each command starts with an empty store. CPU time is user and system time, of a
command and all its processes. Each figure is the median of the turns, with their range.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROLES = ("reference", "candidate")
CROPS = {"overhead": 1000, "unet": 400, "plain": 400, "small": 10}
COUNTS = ("true_positive_pixels", "false_negative_pixels", "false_positive_pixels")


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float = 0  # the peak of the largest process


def timed(folder, *command, checkout=HERE.parent):
    environment = os.environ | {"JOBS_STORE": "run/store", "JOBS_BROKER": "", "PYTHONPATH": str(checkout)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled
    with (folder / "output.txt").open("w") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *command], cwd=folder, env=environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit((folder / "output.txt").read_text())
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024)


def evaluate(folder, suffix, checkout=HERE.parent, program="jobs"):
    shutil.rmtree(folder / "run", ignore_errors=True)
    models = [f"--model={role}=models/{role}.{suffix}" for role in ROLES]
    command = ["submit", "evaluate-positive-holdout", "frozen", "run/ours", *models, "--device=cpu"]
    return timed(folder, "-m", program, *command, checkout=checkout)


def our_counts(folder):
    results = json.loads((folder / "run/ours/positive-evaluation-report.json").read_text())["results"]
    return {role: [results[role]["totals"][name] for name in COUNTS] for role in ROLES}


def bare(folder, work):
    """The script times itself, so that it is charged for nothing but the work."""
    models = [f"models/{role}.onnx" for role in ROLES]
    timed(folder, HERE / "evaluation_bare.py", work, "frozen", "run/bare", *models)
    answer = json.loads((folder / "output.txt").read_text().splitlines()[-1])
    if work == "loop":
        print_differing(our_counts(folder), answer["counts"], "the bare loop")
    return Cost(answer["cpu"], answer["wall"])


def plain(folder):
    models = [f"{role}=models/{role}.safetensors" for role in ROLES]
    cost = timed(folder, HERE / "evaluation_plain.py", "frozen", "run/plain", *models)
    counts = {}
    for role, (positive, background, _) in json.loads((folder / "run/plain/counts.json").read_text()).items():
        counts[role] = [positive[1], positive[0], background[1]]
    print_differing(our_counts(folder), counts, "the plain script")
    return cost


def print_differing(ours, theirs, peer):
    differences = [abs(a - b) for role in ROLES for a, b in zip(ours[role], theirs[role], strict=True)]
    if any(differences):
        print(f"The counts of {peer} differ from ours by up to {max(differences):,} pixels.")


def spread(values):
    return f"{median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def take_turns(sides, runs):
    costs = {name: [] for name in sides}
    for _ in range(runs):
        for name, side in sides.items():
            costs[name].append(side())
    for name, turns in costs.items():
        cpu, wall, megabytes = zip(*turns, strict=True)
        memory = f", largest process {max(megabytes):,.0f} MiB" if any(megabytes) else ""
        print(f"{name}: CPU {spread(cpu)} s, wall {spread(wall)} s{memory}")
    return costs


def print_ratio(costs, one, other):
    pairs = list(zip(costs[one], costs[other], strict=True))
    cpu = [first.cpu / second.cpu for first, second in pairs]
    wall = [first.wall / second.wall for first, second in pairs]
    print(f"{one} / {other}: CPU {spread(cpu)}, wall {spread(wall)}")


def compare_evaluations(folder, part, runs, before):
    suffix = "onnx" if part == "overhead" else "safetensors"
    floor = "loop" if part == "overhead" else "forward"
    sides = {"ours": lambda: evaluate(folder, suffix), f"bare {floor}": lambda: bare(folder, floor)}
    if part == "plain":
        sides["plain script"] = lambda: plain(folder)
    if before:
        sides["before"] = lambda: evaluate(folder, suffix, before)
    costs = take_turns(sides, runs)
    print_ratio(costs, "ours", f"bare {floor}")
    if part == "plain":
        print_ratio(costs, "plain script", "ours")
    if before:
        print_ratio(costs, "before", f"bare {floor}")


def print_profile(folder, suffix):
    evaluate(folder, suffix, program="benchmarks.evaluation_profile")
    for line in (folder / "output.txt").read_text().splitlines():
        if line.startswith(("CPU ", "Peak ")):
            print(line)


def compare_fixed_costs(folder, runs, before):
    checkouts = {"ours": HERE.parent, "before": before} if before else {"ours": HERE.parent}
    commands = {"verify": [], "verify --recompute": ["--recompute"]}
    sides = {}
    for name, checkout in checkouts.items():
        sides[f"{name}, submit"] = lambda checkout=checkout: evaluate(folder, "onnx", checkout)
        for command, flags in commands.items():
            arguments = [folder, "-m", "jobs", "verify", "run/ours", *flags]
            sides[f"{name}, {command}"] = lambda both=(arguments, checkout): timed(*both[0], checkout=both[1])
    for side in sides.values():  # once beforehand, so that Python has compiled every module
        side()
    costs = take_turns(sides, runs)
    if before:
        for command in ("submit", *commands):
            print_ratio(costs, f"ours, {command}", f"before, {command}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=CROPS)
    parser.add_argument("--crops", type=int)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--before", type=lambda text: Path(text).resolve(), help="another checkout to time")
    parser.add_argument("--keep", type=Path, help="a folder in which studies stay, for the next time")
    parser.add_argument("--profile", action="store_true", help="run once, and show the CPU time and memory")
    options = parser.parse_args()
    crops = options.crops or CROPS[options.part]
    network = "unet" if options.part in ("unet", "plain") else "convolution"

    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve() / f"{network}-{crops}"
        if not (folder / "frozen").exists():
            folder.mkdir(parents=True)
            # In another process, since a child's peak memory counts that of its parent.
            timed(folder, "-m", "benchmarks.evaluation_study", network, str(crops))
        print(f"{crops:,} crops")
        if options.profile:
            print_profile(folder, "safetensors" if network == "unet" else "onnx")
        elif options.part == "small":
            compare_fixed_costs(folder, options.runs, options.before)
        else:
            compare_evaluations(folder, options.part, options.runs, options.before)
    print(f"Load over the last 5 minutes: {os.getloadavg()[1]:.1f}, on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
