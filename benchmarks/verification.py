"""Hash verification of a 1 GB bundle, beside `hashlib.file_digest` over the same files, from the page cache.

python -m benchmarks.verification
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jobs.evidence.verification import Request, verify_folder
from tests.support.forgery import reseal
from tests.support.rig import Rig

PEAK_OF_COMMAND = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
)


def best(action):
    times = []
    for _ in range(3):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return min(times)


def file_digests(folder):
    for path in (folder / "data").iterdir():
        with path.open("rb") as stream:
            hashlib.file_digest(stream, "sha256")


def measure(files):
    with tempfile.TemporaryDirectory() as scratch, Rig(Path(scratch), s3=False, redis=False) as rig:
        rig.new_run().submit("--out=bundle")
        folder, block = Path(scratch, "bundle"), os.urandom(10**9 // files)
        (folder / "data").mkdir()
        for number in range(files):
            (folder / "data" / str(number)).write_bytes(block)
        reseal(folder)
        assert verify_folder(folder, Request()).outcome == "passed"
        command = [sys.executable, "-m", "jobs", "verify", folder]
        peer, ours = best(lambda: file_digests(folder)), best(lambda: verify_folder(folder, Request()))
        whole = best(lambda: subprocess.run(command, check=True, capture_output=True))
        peak = subprocess.run(
            [sys.executable, "-c", PEAK_OF_COMMAND, *command], capture_output=True, text=True
        ).stdout
    print(
        f"{files:>5} files: file_digest {peer:.2f} s; "
        f"verification {ours:.2f} s ({peer / ours:.0%} of its rate); "
        f"whole command {whole:.2f} s ({peer / whole:.0%}), {peak.strip()} MB"
    )


if __name__ == "__main__":
    for count in (1, 20, 5000):
        measure(count)
