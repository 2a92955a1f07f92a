"""Runs a bundle's plan again as far as its bootstrap, for a job whose files lack each cluster's totals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jobs.evidence.fresh_run import FreshRun
from jobs.evidence.releases import job_to_recompute
from jobs.evidence.sources import EvidenceBlobs, find_inputs
from jobs.paper.opening import OpenBundle
from jobs.paper.pairable import UnpairedError
from jobs.resampling.stage import Listener
from jobs.runtime.job import A, R, Stage
from jobs.stats import BootstrapSettings, Design, Estimand
from services.blobs import LostBlobError
from services.scratch import scratch_folder


@dataclass(frozen=True)
class Replayed:
    design: Design
    estimands: Mapping[str, Estimand]
    settings: BootstrapSettings
    results: Mapping[str, list[Any]]  # of the stages so far, by their names


class _ReachedBootstrap(Exception):
    def __init__(self, replayed: Replayed) -> None:
        self.replayed = replayed


class _StoppingRun(FreshRun, Listener):
    def __init__(self, bundle: OpenBundle, blobs: EvidenceBlobs) -> None:
        super().__init__(bundle.run_file, bundle.sums, blobs, rerun=False)
        self._results: dict[str, list[Any]] = {}

    def map(self, stage: Stage[A, R], arguments: Sequence[A], **options: Any) -> list[R]:
        results = super().map(stage, arguments, **options)
        self._results.setdefault(stage.name, results)
        return results

    def hear(self, design: Design, estimands: Mapping[str, Estimand], settings: BootstrapSettings) -> None:
        raise _ReachedBootstrap(Replayed(design, estimands, settings, self._results))


def replay(bundle: OpenBundle) -> Replayed:
    spec = bundle.run_file.spec
    job = job_to_recompute(bundle.run_file)
    files = {digest: bundle.folder / name for name, digest in bundle.sums.items()}
    files |= find_inputs(spec, bundle.input_folders, files)
    with scratch_folder("compare") as scratch:
        try:
            job.report(_StoppingRun(bundle, EvidenceBlobs(scratch, files, spec, bundle.store)))
        except _ReachedBootstrap as stop:
            return stop.replayed
        except LostBlobError:
            raise UnpairedError(
                f"{bundle.where} does not carry all its inputs. Give a folder that holds them with --inputs."
            ) from None
    raise UnpairedError(f"{bundle.where} has no intervals.")
