"""Loads a semantic segmentation model of transformers, offline, and runs it as that library's guides do.

The folder's preprocessor resizes and scales a crop. The logits, which may be smaller than the crop, are
resized to it as `post_process_semantic_segmentation` does: bilinearly, before any class is chosen.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import constants as hub
from torch.nn.functional import interpolate

from jobs.inference.folders import lay_out
from jobs.inference.huggingface import folders
from jobs.inference.interface import ADVICE_ON_BANDS, Floats, ModelFile, one_line
from jobs.inference.pytorch.state_dicts import some_keys
from jobs.notes.numbers import counted
from services.errors import InputError
from services.scratch import Scratch

_CHANNELS_FIRST = {"input_data_format": "channels_first", "return_tensors": "pt"}
_RESIZE_ALONE = {"do_rescale": False, "do_normalize": False, "do_convert_rgb": False}
# These would set the logits on other pixels than the crop's.
_MOVES_PIXELS = ("do_center_crop", "do_pad")
_MISFITS = {
    "missing_keys": "its weights lack",
    "unexpected_keys": "its config has no place for",
    "mismatched_keys": "its weights and its config give different shapes to",
}


@dataclass(frozen=True)
class Network:
    module: Any
    processor: Any | None
    file: ModelFile
    processor_scales: bool  # if not, the protocol's mean and std do, and it only resizes
    scratch: Scratch  # the library may map the weights from their file


def load(file: ModelFile, processor_scales: bool) -> Network:
    scratch = lay_out(file)
    _check_folder(scratch.path, file)
    try:
        with _offline_and_quiet():
            module = _load_module(scratch.path, file)
            processor = _load_processor(scratch.path)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the library's errors share no base class
        reason = one_line(error).replace(str(scratch.path), "its folder")
        raise InputError(f"{file.where}: transformers cannot load it: {reason}") from None

    if processor is not None:
        _check_keeps_pixels_in_place(processor, file)
    elif processor_scales:
        raise InputError(f"{file.where}: its entry pins no {folders.PREPROCESSOR} to scale the crops.")
    return Network(module, processor, file, processor_scales, scratch)


def _check_folder(folder: Path, file: ModelFile) -> None:
    if folders.CONFIG not in file.files:
        raise InputError(f"{file.where}: its entry pins no {folders.CONFIG}.")
    for name in file.files:
        where = f"{file.where} ({name})"
        if name in (folders.CONFIG, folders.PREPROCESSOR):
            folders.check_self_contained(folders.read_settings(folder / name, where), where)
        elif name.endswith(".index.json"):
            unpinned = set(folders.parts_in_index(folder / name, where)) - set(file.files)
            if unpinned:
                raise InputError(f"{where}: lists {min(unpinned)}, which the protocol does not pin.")
        elif not name.endswith((".safetensors", ".bin")):  # such as an adapter's config
            raise InputError(f"{where}: is neither weights nor a config that is read here.")


@contextmanager
def _offline_and_quiet() -> Iterator[None]:
    """The libraries read their variables as they are imported, which a notebook may have done already."""
    logging: Any = transformers.logging
    was_offline = hub.HF_HUB_OFFLINE
    verbosity = logging.get_verbosity()
    had_progress_bars = logging.is_progress_bar_enabled()
    with warnings.catch_warnings(action="ignore"):
        hub.HF_HUB_OFFLINE = True
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        finally:
            hub.HF_HUB_OFFLINE = was_offline
            logging.set_verbosity(verbosity)
            if had_progress_bars:
                logging.enable_progress_bar()


def _load_module(folder: Path, file: ModelFile) -> Any:
    config = transformers.AutoConfig.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
    if type(config) not in transformers.MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING:
        raise InputError(
            f"{file.where}: is a {config.model_type} model, which AutoModelForSemanticSegmentation does not "
            "load. Give it as a function, or register a folder of its predictions."
        )
    bands = getattr(config, "num_channels", file.bands)
    if bands != file.bands:
        raise InputError(
            f"{file.where}: its num_channels is {bands}, and the crops have {counted(file.bands, 'band')}. "
            f"{ADVICE_ON_BANDS}"
        )

    module, outcome = transformers.AutoModelForSemanticSegmentation.from_pretrained(
        folder,
        config=config,
        local_files_only=True,
        trust_remote_code=False,
        weights_only=True,
        dtype=torch.float32,
        attn_implementation="eager",  # a config could name a kernel on a model hub
        ignore_mismatched_sizes=True,  # so that they are named below
        output_loading_info=True,
    )
    # The library fills what is missing with random values, and only logs it.
    for kind, fault in _MISFITS.items():
        keys = [key if isinstance(key, str) else key[0] for key in outcome[kind]]
        if keys:
            raise InputError(
                f"{file.where}: {fault} {some_keys(keys)}. Every key must match. "
                "Give the folder that save_pretrained wrote for the trained segmentation model."
            )
    return module.eval().requires_grad_(False)


def _load_processor(folder: Path) -> Any | None:
    if not (folder / folders.PREPROCESSOR).exists():
        return None
    loader: Any = transformers.AutoImageProcessor
    return loader.from_pretrained(folder, local_files_only=True, trust_remote_code=False)


def _check_keeps_pixels_in_place(processor: Any, file: ModelFile) -> None:
    width, height = file.size
    black = [torch.zeros(3, height, width, dtype=torch.uint8)]
    for step in _MOVES_PIXELS:
        if not getattr(processor, step, False):
            continue
        with_step = processor(black, **_CHANNELS_FIRST).pixel_values
        without = processor(black, **_CHANNELS_FIRST, **{step: False}).pixel_values
        if with_step.shape != without.shape:
            raise InputError(
                f"{file.where}: its preprocessor has {step}, so the logits would not lie on the crop's "
                f'pixels. Set "{step}": false in {folders.PREPROCESSOR}.'
            )


@torch.no_grad()
def forward(network: Network, batch: Floats) -> Floats:
    inputs = _preprocess(network, batch).to(network.module.device)
    logits = network.module(pixel_values=inputs, return_dict=True).logits
    resized = interpolate(logits, size=batch.shape[2:], mode="bilinear", align_corners=False)
    return np.asarray(resized.cpu().numpy())


def _preprocess(network: Network, batch: Floats) -> torch.Tensor:
    values = torch.from_numpy(np.ascontiguousarray(batch))
    if network.processor is None:
        return values
    if network.processor_scales:
        prepared = network.processor(list(_as_bytes(values, network.file)), **_CHANNELS_FIRST)
    else:
        prepared = network.processor(list(values), **_CHANNELS_FIRST, **_RESIZE_ALONE)
    inputs: torch.Tensor = prepared.pixel_values
    return inputs


def _as_bytes(values: torch.Tensor, file: ModelFile) -> torch.Tensor:
    """The crop's own 8-bit values again. The library resizes those, and rounds them, before it scales."""
    assert file.description
    mean = torch.tensor(file.description.mean).view(-1, 1, 1)
    std = torch.tensor(file.description.std).view(-1, 1, 1)
    pixels = (values * std + mean) * 255
    return pixels.round().clamp(0, 255).to(torch.uint8)
