"""A semantic segmentation folder of the transformers library, such as a SegFormer's.

The parts that need the library are in `jobs.inference.huggingface.networks`.
"""

from importlib import metadata
from typing import TYPE_CHECKING, Literal

from jobs.formats.documents import validate
from jobs.inference.backends import pytorch
from jobs.inference.huggingface import folders
from jobs.inference.interface import Backend, Floats, ModelFile, Offer
from jobs.inference.spec import Device, FileName, NewerDescription, PinnedFiles
from services.errors import InputError
from services.extras import MODULES

if TYPE_CHECKING:
    from jobs.inference.huggingface.networks import Network

RGB = 3


class Folder(NewerDescription, frozen=True):
    output: Literal["logits"] = "logits"
    output_name: None = None
    # What scales the values: the folder's own preprocessor, or this entry's `mean` and `std`.
    scaling: Literal["preprocessor", "protocol"] = "preprocessor"
    main_file: FileName
    files: PinnedFiles

    @property
    def assumes_logits(self) -> bool:
        return False  # the library says that they are

    @property
    def summary(self) -> str:
        return "A transformers folder, giving logits"


def describe(offer: Offer) -> dict[str, object]:
    entry = dict(offer.settings)
    for key in ("output", "output_name"):  # a flag for all models is meant for those of other kinds
        if key not in offer.own_settings:
            entry.pop(key, None)

    preprocessor = offer.file.with_name(folders.PREPROCESSOR)
    given = {"mean", "std"} & entry.keys()
    if preprocessor.is_file() and not given:
        return entry | _scaling_of(offer)
    if not given:
        raise InputError(
            f"{preprocessor}: no such file, so nothing says how the model's input is scaled. Save its "
            "image processor there too, or give --mean and --std."
        )
    if len(given) == 1:
        raise InputError(f"{offer.file.parent}: takes --mean and --std together, or neither.")

    mean = entry["mean"]
    is_for_rgb = isinstance(mean, tuple | list) and len(mean) == RGB
    if preprocessor.is_file() and is_for_rgb and "mean" not in offer.own_settings:
        raise InputError(
            f"{preprocessor}: has a mean and a std of its own, and --mean is given for every model. "
            "Write --mean ROLE=… and --std ROLE=… for each model that they are meant for."
        )
    return entry | {"scaling": "protocol"}


def _scaling_of(offer: Offer) -> dict[str, object]:
    """The preprocessor's mean and std, for the protocol's reader and to pad a small crop with."""
    path = offer.file.with_name(folders.PREPROCESSOR)
    scaling = validate(folders.read_settings(path, str(path)), folders.Scaling, str(path))
    if not scaling.do_normalize:
        return {"mean": [0.0] * RGB, "std": [1.0] * RGB}
    keys: dict[str, object] = {}
    for key, value in (("mean", scaling.image_mean), ("std", scaling.image_std)):
        if value is not None:
            keys[key] = value if isinstance(value, list) else [value] * RGB
    return keys


def load(file: ModelFile) -> "Network":
    from jobs.inference.huggingface import networks

    assert isinstance(file.description, Folder)
    return networks.load(file, processor_scales=file.description.scaling == "preprocessor")


def prepare(network: "Network", file: ModelFile, device: Device) -> "Network":
    from jobs.inference.pytorch.devices import make_repeatable

    make_repeatable()
    network.module.to(device)
    return network


def forward(network: "Network", batch: Floats) -> Floats:
    from jobs.inference.huggingface import networks

    return networks.forward(network, batch)


def package_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in ("torch", "torchvision", "transformers")}


def runtime() -> str:
    """Both libraries decide the values, so a shard is reused only where both are the same."""
    torch = pytorch.runtime()
    separator = "." if "+" in torch else "+"  # a bundle may record only what has the form of one version
    return f"{torch}{separator}transformers{metadata.version('transformers')}"


BACKEND = Backend(
    name="transformers",
    recognises=folders.is_config,
    load=load,
    forward=forward,
    modules=MODULES["transformers"],
    extra="transformers",
    package_versions=package_versions,
    runtime=runtime,
    description=Folder,
    describe=describe,
    files_of=lambda offer: folders.pinned_names(offer.file.parent),
    devices=pytorch.devices,
    gpu_fault=pytorch.gpu_fault,
    prepare=prepare,
)
