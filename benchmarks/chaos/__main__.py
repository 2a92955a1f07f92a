"""Strikes runs with seeded random faults. It exits 1 unless every run, and every worker, comes through.

    python -m benchmarks.chaos [--faults 1000] [--seed 0] [--keep FOLDER]

The seed fixes the random choices. What there is to hit depends on timing, so no two runs are quite alike.
"""

import argparse
import logging
import math
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.chaos.arena import LAYOUTS, Arena
from benchmarks.chaos.rounds import Round
from services.logging import configure_logging
from services.signals import leaving_nothing_behind

# Each of these fails the benchmark.
FLAWS = {
    "wrong": "runs with other bytes than an undisturbed one",
    "partial": "runs with a commit or an export whose bundle was not whole",
    "double": "runs with more than one bundle",
    "hung": "runs that did not end in the calm",
    "failed": "runs that failed for a reason that no fault accounts for",
    "stuck": "workers or processes that neither recovered nor ended",
    "litter": "temporary folders that outlived a later command",
}


def strike_arena(layout, faults, seed, folder):
    """Play rounds until enough faults have struck. Return the counts, each under (section, name)."""
    configure_logging(logging.ERROR, as_json=False)
    choices = random.Random(f"{seed} {layout.name}")
    counts = Counter()
    trials = []
    struck = 0
    folder.mkdir(parents=True)
    signal.signal(signal.SIGHUP, lambda *_: None)  # under `nohup`, workers would inherit deafness to it
    with leaving_nothing_behind(), Arena(folder, layout) as arena:
        arena.open()
        try:
            while struck < faults:
                current = Round(arena, choices)
                trials += current.trials
                by_name = current.play()
                struck += by_name.total()
                counts.update({("Faults", name): times for name, times in by_name.items()})
                counts["Flaws", "stuck"] += len(current.stuck)
                _show_round(layout, current, f"{struck}/{faults}")
        finally:
            for trial in trials:
                trial.abandon()
        for trial in trials:
            trial.check_bundle()  # later faults, and `gc`, must have left it alone
            counts.update(_outcomes(trial))
        counts["Flaws", "litter"] = _litter(arena)
        counts["Faults by arena", layout.name] = struck
        for code, times in arena.exits.items():
            counts["Workers that exited by themselves", f"with code {code}"] = times
    return counts


def _outcomes(trial):
    if trial.flaws:
        return [("Runs", "flawed")] + [("Flaws", flaw) for flaw in trial.flaws]
    if not trial.reasons:
        return [("Runs", "right")]
    reasons = [("Submitted again, because", reason) for reason in trial.reasons]
    return [("Runs", "right when submitted again"), *reasons]


def _litter(arena):
    for worker in arena.workers:
        worker.kill()
    arena.jobs.here("gc", "--dry-run")
    return len(list(arena.scratch.iterdir()))


def _show_round(layout, current, progress):
    lines = [f"{time.strftime('%T')} {layout.name}: {progress} faults"]
    for trial in current.trials:
        if trial.flaws or trial.reasons:
            lines.append(f"  {trial.run.id[:12]}: {sorted(trial.flaws)} {sorted(trial.reasons)}")
    if current.stuck:
        lines.append(f"  stuck: {current.stuck}")
    if current.stuck or any(trial.flaws for trial in current.trials):
        lines += [f"    {entry}" for entry in current.diary]
    print("\n".join(lines), flush=True)


def _show_totals(counts):
    for section in sorted({section for section, _ in counts} - {"Flaws"}):
        rows = {name: times for (within, name), times in counts.items() if within == section}
        print(f"\n{section}: {sum(rows.values()):,}")
        for name, times in sorted(rows.items()):
            print(f"{times:6}  {name}")
    print("\nFlaws:")
    for flaw, meaning in FLAWS.items():
        print(f"{counts['Flaws', flaw]:6}  {flaw}: {meaning}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--faults", type=int, default=1000, help="at least this many")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the stores and the logs")
    options = parser.parse_args()

    started = time.monotonic()
    counts = Counter()
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(len(LAYOUTS)) as arenas:
        top = (options.keep or Path(scratch)).absolute()
        futures = []
        for number, layout in enumerate(LAYOUTS):
            faults = math.ceil(options.faults * layout.share)
            futures.append(arenas.submit(strike_arena, layout, faults, options.seed, top / str(number)))
        for future in futures:
            counts.update(future.result())
    _show_totals(counts)
    minutes = (time.monotonic() - started) / 60
    load = os.getloadavg()[2]
    print(f"\n{minutes:.0f} minutes. Load over the last 15: {load:.1f}, on {os.cpu_count()} cores.")
    sys.exit(1 if any(counts["Flaws", flaw] for flaw in FLAWS) else 0)


if __name__ == "__main__":
    main()
