"""`submit map`: the job's options, and the checks that are made before anything is stored."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jobs.formats import ground
from jobs.formats.classes import parse_classes
from jobs.formats.imagery.alone import check_stands_alone, open_alone
from jobs.formats.imagery.conversion import NoData
from jobs.formats.imagery.flags import BandsFlag, KeepBandsFlag, pixel_rules
from jobs.inference.flags import FLAGS, read_model_flags
from jobs.inference.options import DeviceFlag, TrustModelFlag
from jobs.inference.pinning import offer_network
from jobs.mapping.checks import check_parameters
from jobs.mapping.choosing import USUAL_WINDOW, choose_window, freeze_from_flags, registered_rules
from jobs.mapping.rasters import describe
from jobs.mapping.registered import read_protocol
from jobs.mapping.spec import PROTOCOL, RASTER, Parameters
from jobs.runtime import NamedPath, Submission
from services.errors import InputError
from services.names import file_name

_OTHER_FLAGS = {
    "threshold": "--threshold",
    "batch_size": "--batch-size",
    "classes": "--class",
    "target": "--target",
    "files": "--model-file",
}


def _of_model(metavar: str, text: str, *names: str) -> object:
    """A flag that a protocol would settle."""
    return Option(*names, metavar=metavar, help=text)


def submit(
    submission: Submission,
    raster: Annotated[Path, Argument(metavar="RASTER", help="A GeoTIFF, JPEG 2000, PNG or JPEG.")],
    model: Annotated[NamedPath, Option(metavar="ROLE=PATH", parser=NamedPath.parse, help="The model.")],
    protocol: Annotated[
        Path | None, Option(metavar="FILE", help="A holdout's protocol, which pins the role's settings.")
    ] = None,
    window: Annotated[
        int | None, Option(metavar="N", help="A window's side. Default: the protocol's, or 512.")
    ] = None,
    stride: Annotated[int | None, Option(metavar="M", help="Between windows. Default: N.")] = None,
    bands: BandsFlag = None,
    keep_bands: KeepBandsFlag = None,
    value_range: Annotated[
        str | None, Option("--range", metavar="LOW,HIGH", help="The values that become 0 and 255.")
    ] = None,
    nodata: Annotated[NoData, Option(help="Leave pixels without data unmapped, or keep them.")] = "ignore",
    crs: Annotated[str | None, Option(help="For a raster that has coordinates and names no CRS.")] = None,
    device: DeviceFlag = "auto",
    trust_model: TrustModelFlag = False,
    classes: Annotated[
        list[str] | None, _of_model("NAME=VALUE", "One for each output channel.", "--class")
    ] = None,
    target: Annotated[str | None, _of_model("NAME", "The name of a single target.")] = None,
    threshold: Annotated[float | None, _of_model("P", "For a single target. Default: 0.5.")] = None,
    batch_size: Annotated[int | None, _of_model("N", "Windows in one forward pass. Default: 2.")] = None,
    architecture: Annotated[str | None, _of_model("NAME", "Of a bare checkpoint, such as Unet.")] = None,
    encoder: Annotated[str | None, _of_model("NAME", "Its encoder, such as resnet34.")] = None,
    model_options: Annotated[str | None, _of_model("JSON", "Its other arguments.")] = None,
    mean: Annotated[str | None, _of_model("R,G,B", "Of RGB / 255, or one for each kept band.")] = None,
    std: Annotated[str | None, _of_model("R,G,B", "The divisor, in the same units.")] = None,
    model_output: Annotated[
        str | None, _of_model("KIND", "logits or probabilities.", "--model-output", "--onnx-output")
    ] = None,
    onnx_layout: Annotated[str | None, _of_model("KIND", "channels-first or channels-last.")] = None,
    output_name: Annotated[str | None, _of_model("NAME", "Which of several outputs.")] = None,
    output_channel: Annotated[str | None, _of_model("K", "The target's, from 0. Default: 1 of two.")] = None,
    output_activation: Annotated[str | None, _of_model("KIND", "softmax or sigmoid.")] = None,
    weights_prefix: Annotated[str | None, _of_model("PREFIX", "Which of a checkpoint's networks.")] = None,
    model_file: Annotated[list[Path] | None, _of_model("FILE", "One that a function reads.")] = None,
) -> Parameters:
    """Run a frozen model over a whole raster, and publish its classes as a Cloud Optimized GeoTIFF."""
    entry_texts = {
        "architecture": architecture,
        "encoder": encoder,
        "options": model_options,
        "mean": mean,
        "std": std,
        "output": model_output,
        "output_name": output_name,
        "layout": onnx_layout,
        "output_channel": output_channel,
        "activation": output_activation,
        "weights_prefix": weights_prefix,
    }
    entry_flags = {key: [text] for key, text in entry_texts.items() if text is not None}
    others = {
        "threshold": threshold,
        "batch_size": batch_size,
        "classes": parse_classes(classes),
        "target": target,
    }
    stated = {key: value for key, value in others.items() if value is not None}
    role = model.name
    if file_name(role) != role:
        raise InputError(f"--model: {role!r} cannot be a role. Use letters, digits, '-' and '_'.")
    if classes and (target or threshold is not None):
        raise InputError("With --class the highest channel wins. Leave out --target and --threshold.")
    if crs:
        ground.to_degrees(crs)  # which refuses an unknown one

    inputs = submission.inputs
    inputs.add_file(RASTER, raster)
    check_stands_alone(raster, crs)
    rules = pixel_rules(bands, keep_bands, value_range, nodata)
    registered = None
    if protocol:
        _refuse_beside_a_protocol({**entry_flags, **stated, "files": model_file})
        inputs.add_file(PROTOCOL, protocol)
        registered = read_protocol(inputs)
        rules = registered_rules(raster, rules, registered.bands)
    with open_alone(raster, str(raster)) as dataset:
        described = describe(dataset, rules, crs)

    if registered:
        frozen = registered.freeze(role, choose_window(registered.evaluated_window, window, stride))
        offer_network(inputs, model, frozen.model.description, trust_model)
    else:
        files = [f"{role}={path}" for path in model_file or []]
        flags = read_model_flags([model], entry_flags, files, trust_model)
        chosen = choose_window(USUAL_WINDOW, window, stride)
        frozen = freeze_from_flags(inputs, model, flags, stated, described.bands, chosen)

    parameters = Parameters(raster=described, role=role, frozen=frozen, device=device)
    check_parameters(inputs, parameters)
    inputs.take(RASTER)  # last, since hashing it takes a while
    return parameters


def _refuse_beside_a_protocol(given: Mapping[str, object]) -> None:
    flag_of = FLAGS | _OTHER_FLAGS
    for key, value in given.items():
        if value is not None:
            raise InputError(f"{flag_of[key]}: the protocol settles this. Leave out one of the two.")
