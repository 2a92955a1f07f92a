"""Reads a pilot's bundle by running its job's plan again, as a verifier does, up to what it estimates from.

So the planner sees the very clusters, weights and rules that made the pilot's intervals.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from jobs.evidence.fresh_run import FreshRun
from jobs.evidence.releases import job_to_recompute
from jobs.evidence.sources import EvidenceBlobs, find_inputs
from jobs.resampling.stage import Listener
from jobs.runtime import Run
from jobs.runtime.published import RUN_FILE, read_run_file
from jobs.stats import BootstrapSettings, Design, Estimand
from services.blobs import LostBlobError
from services.bundles.folder import check_folder
from services.errors import InputError, MismatchError
from services.scratch import scratch_folder

FAULTS_SHOWN = 5


@dataclass
class Resampled(Exception):  # it is no error: it ends the plan, whose remainder is not needed
    """The first thing that a job resamples, which holds its main figures."""

    design: Design
    estimands: Mapping[str, Estimand]
    settings: BootstrapSettings


class _PilotRun(FreshRun, Listener):
    def hear(self, design: Design, estimands: Mapping[str, Estimand], settings: BootstrapSettings) -> None:
        raise Resampled(design, estimands, settings)


@contextmanager
def open_pilot(folder: Path, inputs: Sequence[Path]) -> Iterator[Run]:
    """`inputs` are folders with files that the bundle does not carry."""
    if not (folder / RUN_FILE).is_file():
        raise InputError(
            f"--pilot {folder}: is no bundle's folder. Give the --out of a run, or fetch one with "
            "`holdout-jobs fetch RUN DIR`."
        )
    check = check_folder(folder)
    if check.faults:
        raise MismatchError("\n".join(f"{folder}, {fault}" for fault in list(check.faults)[:FAULTS_SHOWN]))
    run_file = read_run_file(folder)
    job_to_recompute(run_file)

    files = {digest: folder / name for name, digest in check.sums.items()}
    files |= find_inputs(run_file.spec, inputs, files)
    with scratch_folder("plan") as scratch:
        blobs = EvidenceBlobs(scratch, files, run_file.spec, None)
        try:
            yield _PilotRun(run_file, check.sums, blobs, rerun=False)
        except LostBlobError as lost:
            names = [name for name, each in run_file.spec.inputs.items() if each.sha256 == lost.digest]
            name = names[0] if names else lost.digest
            raise InputError(
                f"--pilot {folder}: does not carry its input {name}. "
                "Give a folder that holds it with --inputs DIR."
            ) from None
