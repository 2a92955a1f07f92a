"""Runs a bundle's plan again from its inputs, with this release's code and no cached shard."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from jobs.evidence.comparing import Comparison
from jobs.evidence.declared import declared_faults
from jobs.evidence.errata import corrected_figures
from jobs.evidence.fresh_run import FreshRun
from jobs.evidence.releases import job_to_recompute
from jobs.evidence.sources import EvidenceBlobs, find_inputs
from jobs.evidence.verdict import CannotCheckError, CorrectedFigure
from jobs.runtime.bundle_files import INPUTS_FOLDER
from jobs.runtime.job import Report, Rerun
from jobs.runtime.published import RUN_FILE, RunFile
from services.blobs import LostBlobError
from services.errors import JobsError, MismatchError, UnreachableError
from services.scratch import ScratchFullError, scratch_folder
from services.store import Store, StoreWriteError

MISSING_INPUTS_SHOWN = 20


@dataclass
class Recomputation:
    faults: list[str] = field(default_factory=list)
    errata: list[CorrectedFigure] = field(default_factory=list)  # the faults that an earlier release made
    later_notes: list[str] = field(default_factory=list)  # that an earlier release could not write
    report: Report | None = None  # None if the plan could not be run to its end
    shards: int = 0
    recorded_shards: int = 0
    reruns: list[Rerun] = field(default_factory=list)


def recompute(
    folder: Path,
    sums: Mapping[str, str],
    run_file: RunFile,
    *,
    inputs: Sequence[Path],
    store: Store | None,
    rerun: bool,
    trust_model: bool = False,
) -> Recomputation:
    """`folder` is a bundle whose hashes have been checked, so it holds only regular files."""
    job = job_to_recompute(run_file)
    found = Recomputation(faults=list(_replaced_inputs(sums, run_file)))
    if found.faults:
        return found

    files = {digest: folder / name for name, digest in sums.items()}
    files |= find_inputs(run_file.spec, inputs, files)
    with scratch_folder("recompute") as scratch:
        blobs = EvidenceBlobs(scratch, files, run_file.spec, store)
        run = FreshRun(run_file, sums, blobs, rerun=rerun, trust_model=trust_model)
        with _blaming_the_bundle(found.faults):
            try:
                found.report = job.report(run)
                comparison = Comparison(folder, sums, run_file, run, found.report)
                found.faults += comparison.differences()
                found.later_notes = comparison.later_notes
                found.faults += declared_faults(run_file)
            except LostBlobError as lost:
                raise _missing(lost.digest, run_file, files, rerun) from None
        found.errata = corrected_figures(run, found.faults)

    found.shards = run.computed_shards
    found.recorded_shards = run.recorded_shards
    found.reruns = run.reruns
    of_models = []
    for repeated in run.reruns:
        of_models += repeated.faults
    found.faults = of_models + found.faults  # first, since the hundreds that follow from them would hide them
    return found


def _replaced_inputs(sums: Mapping[str, str], run_file: RunFile) -> Iterator[str]:
    for name, pinned in run_file.spec.inputs.items():
        carried = sums.get(f"{INPUTS_FOLDER}/{name}")
        if carried not in (None, pinned.sha256):
            yield f"{INPUTS_FOLDER}/{name}: is not the input that the run pins."


@contextmanager
def _blaming_the_bundle(faults: list[str]) -> Iterator[None]:
    """A plan that fails is a fault of the bundle, unless the trouble lies with this machine."""
    try:
        yield
    except (CannotCheckError, UnreachableError, StoreWriteError, ScratchFullError, OSError, MemoryError):
        raise
    except ImportError as error:
        raise CannotCheckError(f"A library cannot be loaded here: {error}. Install it again.") from error
    except JobsError as error:  # the evidence does not pass the job's own checks
        faults += str(error).splitlines()
    except Exception as error:
        faults.append(f"{RUN_FILE}: the run that it describes cannot be computed ({error!r:.200}).")


def _missing(digest: str, run_file: RunFile, have: Mapping[str, Path], rerun: bool) -> JobsError:
    """The error for a blob that is nowhere. It names the other inputs that will be missed too."""
    inputs = run_file.spec.inputs
    if not any(each.sha256 == digest for each in inputs.values()):
        return MismatchError(f"{RUN_FILE}: records a prediction, {digest}, that is not in the bundle.")
    lines = []
    for name, each in inputs.items():
        is_needed = each.carried or rerun
        if each.sha256 == digest or (is_needed and each.sha256 not in have):
            lines.append(
                f"The input {name} ({each.size:,} bytes, SHA-256 {each.sha256}) is not in the bundle."
            )
    advice = "Give a folder that holds what is missing with --inputs DIR."
    return CannotCheckError("\n".join([*lines[:MISSING_INPUTS_SHOWN], advice]))
