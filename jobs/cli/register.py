"""`register`: check for leakage, then write a protocol with every pin, and record it in the ledger."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import typer

from jobs.api.config import DEFAULT_FILE
from jobs.cli.registered import show_draft, show_next
from jobs.formats.classes import parse_classes
from jobs.formats.documents import load_json
from jobs.formats.new_files import still_to_write, write_new_files
from jobs.inference.flags import read_model_flags
from jobs.inference.options import TrustModelFlag
from jobs.positive_holdout.freeze.study import CANDIDATES, PROTOCOL
from jobs.positive_holdout.labels.class_checks import check_classes_of_files
from jobs.positive_holdout.labels.reviews import review_file
from jobs.positive_holdout.looks import footprints_of, items_of
from jobs.positive_holdout.options import Excluded, Prior
from jobs.positive_holdout.protocol.models import model_conditions
from jobs.positive_holdout.protocol.schema import Consensus, ReviewerType
from jobs.positive_holdout.register.coco import is_coco
from jobs.positive_holdout.register.drafting import Draft, Request, draw_up
from jobs.positive_holdout.register.flags import adjudication_setting, check_roles, policies, window_setting
from jobs.positive_holdout.register.job_options import job_options
from jobs.positive_holdout.register.objects import check_objects_can_be_counted, objects_setting
from jobs.runtime import NamedPath
from jobs.runtime.ledger import Look, record_look
from jobs.runtime.runs import now
from jobs.stats import DEFAULT_METHOD, BootstrapSettings, Method
from services.digests import digest_bytes
from services.errors import InputError
from services.settings import load_settings
from services.store import open_store

MINIMUM_POSITIVE_PIXELS = 100


def _for_models(metavar: str, text: str, *names: str) -> object:
    return typer.Option(*names, metavar=f"[ROLE=]{metavar}", help=text)


def _stated(settings: Mapping[str, object]) -> dict[str, object]:
    """The settings that have a value. The protocol leaves the others out."""
    stated = {}
    for key, value in settings.items():
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError(f"--{key.replace('_', '-')} {value}: give a finite number.")
        if value is not None:
            stated[key] = value
    return stated


def _review_paths(given: list[Path] | None, single_reviewer: bool, out: Path) -> list[Path]:
    needed = 1 if single_reviewer else 2
    reviews = given or [out / review_file(index) for index in range(needed)]
    if len(set(reviews)) < needed:
        raise InputError("--review: name two or more, or give --single-reviewer.")
    return reviews


def _record(draft: Draft) -> None:
    digest = digest_bytes(draft.data)
    look = Look(
        kind="registration",
        id=digest,
        job="register",
        time=now(),
        items=items_of(draft.selected, draft.inputs, CANDIDATES),
        footprints=footprints_of(draft.selected, draft.inputs, CANDIDATES),
        conditions={"protocol": digest, **model_conditions(draft.protocol)},
    )
    record_look(open_store(load_settings()), look)


def command(
    snapshot: Annotated[Path, typer.Argument(metavar="SNAPSHOT", help="The crops to hold out.")],
    model: Annotated[
        list[NamedPath],
        typer.Option(
            metavar="ROLE=PATH",
            parser=NamedPath.parse,
            help="A model's folder or file, FILE.py:FUNCTION, a folder of predictions, or COCO's JSON.",
        ),
    ],
    exclude: Excluded = None,
    prior: Prior = None,
    select: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A table with the `id` of each crop to use."),
    ] = None,
    design: Annotated[
        Path | None,
        typer.Option(metavar="BUNDLE", help="Hold out a map-sample's tiles, to score the whole map."),
    ] = None,
    map_class: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --design: the map's class that is the target.")
    ] = None,
    review: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A review's path, to write into jobs.toml. Repeat it."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where protocol.json and jobs.toml go.")] = Path(),
    target: Annotated[str | None, typer.Option(help="What is labelled, such as 'solar panels'.")] = None,
    classes: Annotated[
        list[str] | None,
        typer.Option("--class", metavar="NAME=VALUE", help="A class, and its value in a mask. Repeat it."),
    ] = None,
    consensus: Annotated[
        Consensus, typer.Option(help="Score a pixel where all reviewers agree, or more than half.")
    ] = "unanimous",
    adjudicate: Annotated[
        bool, typer.Option("--adjudicate", help="Allow an adjudicator's rulings on disputed regions.")
    ] = False,
    minimum_dispute_width: Annotated[
        int | None, typer.Option(min=1, help="In pixels. Narrower regions get no ruling. Default: 3.")
    ] = None,
    reviewer_type: Annotated[
        ReviewerType, typer.Option(help="Who labels. Each review must say the same.")
    ] = "human",
    single_reviewer: Annotated[
        bool, typer.Option("--single-reviewer", help="Accept one review, and not two or more.")
    ] = False,
    complete_labels: Annotated[
        bool, typer.Option("--complete-labels", help="Everything is labelled, so the rest is background.")
    ] = False,
    threshold: Annotated[float, typer.Option(help="The probability at which a pixel is the target.")] = 0.5,
    minimum_positive_pixels: Annotated[
        int | None,
        typer.Option(help="Leave out a crop with fewer target pixels. Default: 100; 0 with complete labels."),
    ] = None,
    minimum_positive_area_m2: Annotated[float | None, typer.Option(help="The same in square metres.")] = None,
    minimum_reference_distance_m: Annotated[
        float | None,
        typer.Option(
            min=0,
            help="From any excluded image, between centres. Default: 5,000 plus a crop's diagonal.",
        ),
    ] = None,
    gsd_tolerance: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="The share by which pixel sizes may differ. Default: 0.02."),
    ] = None,
    architecture: Annotated[
        list[str] | None, _for_models("NAME", "A checkpoint's network, such as Unet.")
    ] = None,
    encoder: Annotated[
        list[str] | None, _for_models("NAME", "That network's encoder, such as resnet34.")
    ] = None,
    model_options: Annotated[list[str] | None, _for_models("JSON", "That network's other arguments.")] = None,
    mean: Annotated[
        list[str] | None,
        _for_models(
            "R,G,B", "Subtracted from RGB / 255. Default: ImageNet's. For kept bands, give one each."
        ),
    ] = None,
    std: Annotated[
        list[str] | None, _for_models("R,G,B", "The input is then divided by this. Default: ImageNet's.")
    ] = None,
    onnx_output: Annotated[
        list[str] | None, _for_models("KIND", "logits or probabilities.", "--model-output", "--onnx-output")
    ] = None,
    onnx_layout: Annotated[
        list[str] | None, _for_models("KIND", "channels-first or channels-last, if its shape does not say.")
    ] = None,
    output_name: Annotated[
        list[str] | None, _for_models("NAME", "The output to score, if the model has several.")
    ] = None,
    model_file: Annotated[
        list[str] | None, _for_models("FILE", "A file that your function reads or imports. Repeat it.")
    ] = None,
    trust_model: TrustModelFlag = False,
    output_channel: Annotated[
        list[str] | None,
        _for_models("K", "The target's channel, counted from 0. Default: the second of two."),
    ] = None,
    output_activation: Annotated[
        list[str] | None, _for_models("KIND", "For several channels: softmax (default), or sigmoid for each.")
    ] = None,
    weights_prefix: Annotated[
        list[str] | None,
        _for_models("PREFIX", "The network to score, if a checkpoint has several, such as ema."),
    ] = None,
    prediction_values: Annotated[
        list[str] | None,
        _for_models("KIND", "mask-1, mask-255, probabilities, probabilities-100 or probabilities-255."),
    ] = None,
    prediction_nodata: Annotated[
        list[str] | None,
        _for_models("VALUE", "The value that marks no data. `none` overrules a file's tag."),
    ] = None,
    prediction_images: Annotated[
        list[str] | None, _for_models("FILE", "The COCO file whose ids a list of results uses.")
    ] = None,
    prediction_category: Annotated[
        list[str] | None, _for_models("NAME", "The target, among several of COCO's categories.")
    ] = None,
    objects: Annotated[bool, typer.Option("--objects", help="Match and count whole objects too.")] = False,
    match_iou: Annotated[
        float | None, typer.Option(help="A match needs an IoU above this. Default: 0.5.")
    ] = None,
    minimum_object_pixels: Annotated[
        int | None, typer.Option(help="Leave out smaller objects, labelled or predicted.")
    ] = None,
    object_class: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A class to count. Default: all but background.")
    ] = None,
    batch_size: Annotated[int, typer.Option(help="Crops or windows in one forward pass.")] = 2,
    window: Annotated[int | None, typer.Option(metavar="N", help="Run models on windows of N×N.")] = None,
    stride: Annotated[
        int | None, typer.Option(metavar="M", help="The step between windows. Default: N.")
    ] = None,
    slices: Annotated[
        list[str] | None,
        typer.Option("--slice", metavar="COLUMN[=CUTS]", help="Report by a column of the crops. Repeat it."),
    ] = None,
    curves: Annotated[
        bool | None,
        typer.Option(
            help="Precision-recall and calibration. Default: for one target, if a model has scores."
        ),
    ] = None,
    cluster: Annotated[
        Literal["spatial_group", "id"],
        typer.Option(help="The independent unit: a spatial group, or a single crop."),
    ] = "spatial_group",
    resamples: Annotated[int, typer.Option(help="Bootstrap resamples.")] = BootstrapSettings.resamples,
    seed: Annotated[int, typer.Option(help="The bootstrap's seed.")] = BootstrapSettings.seed,
    method: Annotated[Method, typer.Option(help="How the intervals are made.")] = DEFAULT_METHOD,
    review_schema: Annotated[
        Literal["1.0", "2.0"], typer.Option(help="The reviews' format. `import review` writes 2.0.")
    ] = "2.0",
    review_limits: Annotated[
        str | None, typer.Option(metavar="JSON", help="Limits on a review's polygons, vertices and bytes.")
    ] = None,
    annotation_license: Annotated[str, typer.Option(help="The licence of the frozen masks.")] = "Apache-2.0",
    purpose: Annotated[str, typer.Option(help="Why the study is made.")] = "Held-out evaluation",
    dataset_version: Annotated[
        str | None, typer.Option(help="The report's title. Default: the snapshot's name.")
    ] = None,
    limit: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A limitation for the report to state.")
    ] = None,
    policy: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=TEXT", help="A rule of your study, for the report to quote."),
    ] = None,
) -> None:
    """Check that a holdout lies apart from the training set, and fix it and its models in protocol.json."""
    class_values = parse_classes(classes)
    if class_values:
        complete_labels = True
        if threshold != 0.5 and not any(is_coco(each.path) for each in model):
            raise InputError(f"--threshold {threshold:g}: with classes the highest wins. Leave it out.")
    if design:
        complete_labels = True
        cluster = "id"
    elif map_class:
        raise InputError("--map-class needs --design.")
    if minimum_positive_pixels is None and minimum_positive_area_m2 is None:
        minimum_positive_pixels = 0 if complete_labels else MINIMUM_POSITIVE_PIXELS
    settings = {
        "purpose": purpose,
        "dataset_version": dataset_version,
        "target": target,
        "classes": class_values,
        "consensus": consensus,
        "adjudication": adjudication_setting(adjudicate, minimum_dispute_width),
        "complete_labels": complete_labels,
        "single_reviewer": single_reviewer,
        "annotation_schema": {"review_schema_version": review_schema, "reviewer_type": reviewer_type},
        "annotation_license": annotation_license,
        "review_limits": load_json(review_limits.encode(), "--review-limits") if review_limits else None,
        "threshold": threshold,
        "minimum_positive_pixels": minimum_positive_pixels,
        "minimum_positive_area_m2": minimum_positive_area_m2,
        "minimum_reference_distance_m": minimum_reference_distance_m,
        "gsd_tolerance": gsd_tolerance,
        "batch_size": batch_size,
        "window": window_setting(window, stride),
        "objects": objects_setting(objects, match_iou, minimum_object_pixels, object_class, class_values),
        "bootstrap": {"cluster": cluster, "resamples": resamples, "seed": seed, "method": method},
        "frozen_before_predictions": True,
        "model_predictions_used_for_labels": False,
        "human_review_claimed": reviewer_type == "human",
        "training_use_allowed": False,
        "limits": limit,
        **policies(policy or []),
    }
    model_texts = {
        "architecture": architecture,
        "encoder": encoder,
        "options": model_options,
        "mean": mean,
        "std": std,
        "output": onnx_output,
        "output_name": output_name,
        "layout": onnx_layout,
        "output_channel": output_channel,
        "activation": output_activation,
        "weights_prefix": weights_prefix,
        "values": prediction_values,
        "nodata": prediction_nodata,
        "catalogue": prediction_images,
        "category": prediction_category,
    }
    check_roles(model)
    request = Request(
        snapshot=snapshot,
        excluded=exclude or [],
        prior=prior,
        selection=select,
        models=model,
        settings=_stated(settings),
        slice_flags=slices or [],
        curves=curves,
        design=design,
        map_class=map_class,
        model_flags=read_model_flags(model, model_texts, model_file or [], trust_model),
    )
    draft = draw_up(request)

    reviews = _review_paths(review, single_reviewer, out)
    check_classes_of_files(reviews, class_values)
    check_objects_can_be_counted(draft.protocol, reviews)
    options = job_options(request, draft, reviews, out)
    files = still_to_write({out / PROTOCOL: draft.data, out / DEFAULT_FILE: options})
    _record(draft)  # first, so that no protocol is written and not recorded
    write_new_files(files)
    show_draft(draft, out)
    show_next(request, reviews, reviewer_type, out)
