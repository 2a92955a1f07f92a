"""Stops a run whose model was only assumed to give logits, and gives nothing but values in 0..1.

Such values are most likely probabilities. Read as logits, they mark every pixel, for a recall of 100%. So
does one channel that is never negative, such as percentages.

This is a stage of its own, and no part of `infer`, since a stored prediction does not say which values
it came from. It costs one batch for a model that does give logits.
"""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from jobs.inference.decisions import look_unlike_logits
from jobs.inference.interface import Backend
from jobs.inference.model import Model
from jobs.inference.stages import Batch
from jobs.inference.stored_forms import stage_name
from jobs.runtime import Run, Stage
from jobs.runtime.job import Rerun
from services.blobs import Blobs
from services.errors import InputError

FIRST_METHOD_VERSION = 2  # that has this stage


class OutputRange(BaseModel, frozen=True):
    bounded: bool  # whether the batch's values look unlike logits


def measure_range(shard: Batch, blobs: Blobs) -> OutputRange:
    return OutputRange(bounded=look_unlike_logits(shard.outputs(blobs)))


def rerun_range(shard: Batch, recorded: OutputRange, blobs: Blobs) -> Rerun:
    faults = []
    if _is_bounded_here(shard, blobs) and not recorded.bounded:
        faults.append(
            f"The {shard.label()} gives only values in 0..1, or no negative one. The run denies it."
        )
    return Rerun(pixels=0, differing=0, at_threshold=0, faults=faults)


def _is_bounded_here(shard: Batch, blobs: Blobs) -> bool:
    return look_unlike_logits(shard.outputs_here(blobs))


def range_stage(backend: Backend[Any]) -> Stage[Batch, OutputRange]:
    return Stage(
        name=stage_name("range", backend.name),
        version=backend.version,
        arguments=Batch,
        result=OutputRange,
        compute=measure_range,
        queue="gpu",
        label=Batch.label,
        recorded=True,
        runs_user_code=backend.runs_user_code,
        rerun=rerun_range,
    )


def check_logits(run: Run, name: str, batches: Sequence[Batch]) -> None:
    """`name` is the model's input name, and `batches` are all of its batches."""
    stage = range_stage(batches[0].model.backend)
    on_gpu = batches[0].machine.device != "cpu"
    # The first batch nearly always settles it. Only if it does not are the others run.
    for some_batches in (batches[:1], batches[1:]):
        if not some_batches:
            continue
        results = run.map(stage, some_batches, one_process=on_gpu)
        if not all(result.bounded for result in results):
            return
    raise _question(name, batches[0].model)


def check_logits_of_an_earlier_run(run: Run, name: str, batches: Sequence[Batch]) -> None:
    """Its bundle records no range, so only a verifier who runs the model can tell."""
    if run.reruns_models and all(_is_bounded_here(batch, run.blobs) for batch in batches):
        raise _question(name, batches[0].model)


def _question(name: str, model: Model) -> InputError:
    flag = model.output_flag
    role = name.rpartition("/")[2]
    fix = (
        "Remove protocol.json and jobs.toml, and register again with "
        f"{flag} {role}=probabilities, or with {flag} {role}=logits if they are logits."
    )
    return doubt_of_logits(name, fix)


def doubt_of_logits(name: str, fix: str) -> InputError:
    """`fix` says how the user of this job declares what the model gives."""
    return InputError(
        f"{name}: every value that it gives lies in 0..1, or none is negative, and it was only assumed to "
        f"give logits. Are they probabilities? {fix} If they are percentages, greys or classes, export the "
        "model without that last step."
    )
