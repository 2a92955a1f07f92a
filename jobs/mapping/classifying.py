"""The stage `classify`: runs the model over one part's windows, and gives each of its pixels a class."""

from typing import Any

import numpy as np
from pydantic import BaseModel

from jobs.formats.bands import Imagery, with_gaps
from jobs.formats.crops import IGNORED, Pixels, decode_mask, encode_png
from jobs.formats.regions import Flags
from jobs.inference.decisions import compare_predictions, decide, look_unlike_logits
from jobs.inference.interface import Backend, Floats
from jobs.inference.machines import Machine, choose_machine, require_machine
from jobs.inference.model import Model
from jobs.inference.predictor import load_predictor
from jobs.inference.spec import Device
from jobs.inference.windows import Box
from jobs.mapping.parts import Part
from jobs.mapping.pieces import Piece
from jobs.mapping.spec import Raster
from jobs.runtime import Stage
from jobs.runtime.job import Rerun
from services.blobs import Blobs
from services.digests import Digest


class PartToClassify(BaseModel, frozen=True):
    model: Model
    machine: Machine
    raster: Raster
    piece: Piece


class Classified(BaseModel, frozen=True):
    classes: Digest  # a PNG of the classes' values, and 255 where there is no data
    bounded: bool  # whether the model's outputs look unlike logits


def part_file(part: Part) -> str:
    """Where the bundle keeps a part's classes."""
    return f"parts/{part.name}.png"


def read_classes(part: Part, digest: str, values: tuple[int, ...], blobs: Blobs) -> Pixels:
    size = part.box.width, part.box.height
    return decode_mask(blobs.read(digest), part_file(part), size, (*values, IGNORED))


def _outputs(shard: PartToClassify, device: Device, blobs: Blobs) -> tuple[Floats, Flags]:
    """The part's 1×K×H×W outputs, and which of its pixels hold no data."""
    part = shard.piece.part
    values, no_data = shard.piece.read(shard.raster, blobs)

    def read(window: Box) -> Imagery:
        place = window.seen_from(part.context).slices
        if shard.raster.bands:
            return with_gaps(values[place], no_data[place])
        return values[place]

    predictor = load_predictor(shard.model, device, blobs)
    outputs = predictor.region_outputs(read, shard.raster.size, part.box, part_file(part))
    own_place = part.box.seen_from(part.context).slices
    return outputs[np.newaxis], no_data[own_place]


def classify(shard: PartToClassify, blobs: Blobs) -> Classified:
    require_machine(shard.model.backend, shard.machine)
    outputs, no_data = _outputs(shard, shard.machine.device, blobs)
    [classes] = decide(shard.model, outputs)
    classes[no_data] = IGNORED
    return Classified(classes=blobs.put(encode_png(classes)), bounded=look_unlike_logits(outputs))


def rerun(shard: PartToClassify, recorded: Classified, blobs: Blobs) -> Rerun:
    model = shard.model
    part = shard.piece.part
    machine = choose_machine(model.backend, "auto")
    outputs, _ = _outputs(shard, machine.device, blobs)

    classes = read_classes(part, recorded.classes, model.mask_values, blobs)
    [decided] = decide(model, outputs)
    filled = np.where(classes == IGNORED, decided, classes)  # the stage `join` checks the gaps
    found = compare_predictions(model, [part_file(part)], outputs, [filled])
    if look_unlike_logits(outputs) and not recorded.bounded:
        found.faults.append(
            f"{part_file(part)}: the model gives only values in 0..1, or no negative one. The run denies it."
        )
    return found


def classify_stage(backend: Backend[Any]) -> Stage[PartToClassify, Classified]:
    return Stage(
        name=f"classify-{backend.name}",
        version=backend.version,
        arguments=PartToClassify,
        result=Classified,
        compute=classify,
        queue="gpu",
        label=lambda shard: shard.piece.part.name,
        recorded=True,
        runs_user_code=backend.runs_user_code,
        rerun=rerun,
    )
