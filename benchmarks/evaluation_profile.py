"""Runs the command that follows it, and prints the CPU time of each part and the peak memory. It needs Linux.

`evaluation.py --profile` starts it. Each part counts the pool's processes too.
"""

import atexit
import os
import re
import time
from collections import Counter
from pathlib import Path

from services.startup import ONE_THREAD, own_this_process

seconds = Counter()
pool_peaks = [0]  # in MiB


def children():
    return Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()


def peak_megabytes(process):
    """Of a process that has ended, 0."""
    found = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def cpu_so_far():
    """Of this process and of its children, living or not."""
    times = os.times()
    total = time.process_time() + times.children_user + times.children_system
    for child in children():
        fields = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()
        total += (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return total


def measure(owner, function_name, name_of):
    function = getattr(owner, function_name)

    def measured(*arguments, **options):
        before = cpu_so_far()
        try:
            return function(*arguments, **options)
        finally:
            seconds[name_of(*arguments)] += cpu_so_far() - before
            pool_peaks.extend(map(peak_megabytes, children()))

    setattr(owner, function_name, measured)


def report():
    seconds["imports, the plan and the report"] = cpu_so_far() - seconds.total()
    for name, spent in seconds.items():
        print(f"CPU {spent:6.2f} s  {name}")
    print(f"Peak {peak_megabytes('self'):4.0f} MiB  the submitter and reducer")
    print(f"Peak {max(pool_peaks):4.0f} MiB  the largest pool process")


def main():
    own_this_process()
    os.environ.update(ONE_THREAD)
    from jobs.api import running
    from jobs.cli.main import main as run_command
    from jobs.runtime import launch, published, reducer, replay

    measure(running, "_make_spec", lambda *_: "checking and hashing the inputs")
    measure(launch, "_record", lambda *_: "storing the inputs")
    measure(replay.StoredRun, "map_in_order", lambda run, stage, *_: f"the stage {stage.name}")
    measure(reducer, "_publish", lambda *_: "the page, and publishing")
    measure(published.Published, "export", lambda *_: "the copy for --out")
    atexit.register(report)
    run_command()


if __name__ == "__main__":
    main()
