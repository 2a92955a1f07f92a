"""Running a bundle's plan again from its inputs, with this release's code and no cached shard."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from jobs.evidence.figures import file_differences
from jobs.evidence.sources import EvidenceBlobs, find_inputs
from jobs.formats.documents import MAX_DOCUMENT_BYTES, dump_json
from jobs.reports import editions
from jobs.runtime.bundle_files import INPUTS_FOLDER, copied_files, page_of
from jobs.runtime.job import A, Job, R, Report, Rerun, Run, Stage, find_job
from jobs.runtime.published import PAGE_FILE, RUN_FILE, RunFile
from services import VERSION
from services.blobs import Blobs, LostBlobError
from services.digests import digest_bytes
from services.errors import InputError, JobsError, MismatchError, UnreachableError
from services.store import Store, StoreWriteError


class CannotCheckError(InputError):
    """Something that the check needs is not here. That is neither a pass nor a fault of the bundle."""


@dataclass
class Recomputation:
    faults: list[str] = field(default_factory=list)
    shards: int = 0
    recorded_shards: int = 0
    reruns: list[Rerun] = field(default_factory=list)


class _FreshRun(Run):
    def __init__(self, run_file: RunFile, blobs: Blobs, found: Recomputation, rerun: bool) -> None:
        super().__init__(run_file.spec, blobs)
        self._run_file = run_file
        self._found = found
        self._rerun = rerun
        # What the plan has taken from run.json so far.
        self.recorded: dict[str, list[JsonValue]] = {}
        self.remembered: dict[str, str] = {}

    def remember(self, name: str, value: str) -> str:
        return self.remembered.setdefault(name, self._run_file.remembered.get(name, value))

    def map(
        self, stage: Stage[A, R], arguments: Sequence[A], *, per_message: int = 1, one_process: bool = False
    ) -> list[R]:
        # Through JSON, as on a worker, so that a shard sees exactly what it saw there.
        arguments = [stage.arguments.model_validate(each.model_dump(mode="json")) for each in arguments]
        if not stage.recorded:
            self._found.shards += len(arguments)
            computed = (stage.compute(each, self.blobs) for each in arguments)
            return [stage.result.model_validate(each.model_dump(mode="json")) for each in computed]

        taken = self.recorded.setdefault(stage.name, [])
        left = self._run_file.recorded.get(stage.name, [])[len(taken) :]
        if len(left) < len(arguments):
            raise MismatchError(f"{RUN_FILE}, recorded.{stage.name}: has too few results.")
        results = [stage.result.model_validate(each) for each in left[: len(arguments)]]
        taken += [each.model_dump(mode="json", exclude_unset=True) for each in results]
        self._found.recorded_shards += len(results)
        if self._rerun and stage.rerun:
            try:
                self._found.reruns += [
                    stage.rerun(*pair, self.blobs) for pair in zip(arguments, results, strict=True)
                ]
            except InputError as error:
                raise CannotCheckError(str(error)) from error
        return results


def _lacks(what: str, run_file: RunFile) -> CannotCheckError:
    return CannotCheckError(
        f"Release {VERSION} does not have {what}. "
        f"Use the release that made the bundle, {run_file.environment.get('holdout-jobs')}."
    )


def _job_of(run_file: RunFile) -> Job[Any]:
    spec, job = run_file.spec, find_job(run_file.spec.job)
    if job is None or job.version != spec.method_version:
        raise _lacks(f"method version {spec.method_version} of {spec.job}", run_file)
    versions = {stage.name: stage.version for stage in job.stages}
    for stage in run_file.stages:
        if versions.get(stage.name) != stage.version:
            raise _lacks(f"method version {stage.version} of the stage {stage.name}", run_file)
    if run_file.edition > editions.EDITION:
        raise _lacks(f"edition {run_file.edition} of the report's wording", run_file)
    return job


def _missing(digest: str, run_file: RunFile, have: Mapping[str, Path], rerun: bool) -> JobsError:
    inputs = run_file.spec.inputs
    if not any(each.sha256 == digest for each in inputs.values()):
        return MismatchError(f"{RUN_FILE}: records a prediction, {digest}, that is not in the bundle.")
    lines = [
        f"The input {name} ({each.size:,} bytes, SHA-256 {each.sha256}) is not in the bundle."
        for name, each in inputs.items()
        if each.sha256 == digest or ((each.carried or rerun) and each.sha256 not in have)
    ]
    return CannotCheckError(
        "\n".join([*lines[:20], "Give a folder that holds what is missing with --inputs DIR."])
    )


def _file_differences(folder: Path, name: str, recomputed: bytes) -> Iterator[str]:
    """A file is compared whole or not at all, since padding could push a forged record past any limit."""
    if (size := (folder / name).stat().st_size) > max(MAX_DOCUMENT_BYTES, 2 * len(recomputed)):
        yield f"{name}: has {size:,} bytes, and recomputes with {len(recomputed):,}."
    else:
        yield from file_differences((folder / name).read_bytes(), recomputed, name)


def _run_file_differences(folder: Path, run_file: RunFile, run: _FreshRun, report: Report) -> Iterator[str]:
    """From the file's own text, since parsing it drops a key that a forger added."""
    derived = {
        "main": report.main,
        "summary": report.summary,
        "unmet_gates": list(report.unmet_gates),
        "recorded": run.recorded,
        "remembered": run.remembered,
    }
    known = run_file.model_dump(mode="json", exclude_unset=True)
    return file_differences((folder / RUN_FILE).read_bytes(), dump_json(known | derived), RUN_FILE)


def _differences(
    folder: Path, sums: Mapping[str, str], run_file: RunFile, run: _FreshRun, report: Report
) -> Iterator[str]:
    written = {**report.files, PAGE_FILE: page_of(report, run_file)}
    expected = {name: digest_bytes(data) for name, data in written.items()} | copied_files(run.spec, report)
    inputs = {each.sha256 for each in run.spec.inputs.values()}
    for name in sorted(
        {*sums, *expected} - {RUN_FILE}, key=lambda name: (name != report.main, name == PAGE_FILE, name)
    ):
        if name not in expected:
            yield f"{name}: the job does not write this file."
        elif name not in sums:
            yield f"{name}: missing; the job writes it."
        elif sums[name] != expected[name] and expected[name] in inputs:
            yield f"{name}: is not the input that the run pins."
        elif sums[name] != expected[name]:
            recomputed = written[name] if name in written else run.blobs.read(expected[name])
            yield from _file_differences(folder, name, recomputed)
    yield from _run_file_differences(folder, run_file, run, report)


def recompute(
    folder: Path,
    sums: Mapping[str, str],
    run_file: RunFile,
    *,
    inputs: Sequence[Path],
    store: Store | None,
    rerun: bool,
) -> Recomputation:
    """`folder` is a bundle whose hashes have been checked, so it holds only regular files."""
    job, spec, found = _job_of(run_file), run_file.spec, Recomputation()
    for name, pinned in spec.inputs.items():
        if sums.get(f"{INPUTS_FOLDER}/{name}", pinned.sha256) != pinned.sha256:
            found.faults.append(f"{INPUTS_FOLDER}/{name}: is not the input that the run pins.")
    if found.faults:
        return found
    files = {digest: folder / name for name, digest in sums.items()}
    files |= find_inputs(spec, inputs, files)
    with tempfile.TemporaryDirectory(prefix="holdout-recompute-") as scratch:
        run = _FreshRun(run_file, EvidenceBlobs(Path(scratch), files, spec, store), found, rerun)
        try:
            try:
                with editions.as_edition(run_file.edition):
                    found.faults += _differences(folder, sums, run_file, run, job.report(run))
            except LostBlobError as lost:
                raise _missing(lost.digest, run_file, files, rerun) from None
        except (CannotCheckError, UnreachableError, StoreWriteError, OSError, MemoryError):
            raise
        except ImportError as error:
            raise CannotCheckError(f"A library cannot be loaded here: {error}. Install it again.") from error
        except JobsError as error:  # the evidence does not pass the job's own checks
            found.faults += str(error).splitlines()
        except Exception as error:
            found.faults.append(f"{RUN_FILE}: the run that it describes cannot be computed ({error!r:.200}).")
    found.faults += [fault for each in found.reruns for fault in each.faults]
    return found
