"""The job's options, and the checks that need no more than the files' headers."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

from typer import Option

from jobs.ink_validation import spec
from jobs.ink_validation.inputs import options, sidecars
from jobs.ink_validation.inputs.drawn import Labels
from jobs.ink_validation.inputs.georeferences import check_georeferences
from jobs.ink_validation.inputs.scales import Scaled
from jobs.ink_validation.inputs.shapes import evaluated_shape
from jobs.ink_validation.inputs.sources import needs_survey, open_input
from jobs.ink_validation.report.output import Format, arrange_output
from jobs.ink_validation.spec import LABELS, PREDICTION, TRAINING_MASK, VALIDATION_MASK, Parameters
from jobs.runtime import NamedPath, Submission
from jobs.stats import DEFAULT_METHOD, BootstrapSettings, Method
from services.errors import Problems

# The report repeats each path as it was typed, so they arrive as text. The `Path` or `NamedPath` beside
# each tells the reader of jobs.toml that it is relative to that file.
FILE = "FILE"


def submit(
    submission: Submission,
    prediction: Annotated[
        str, Path, Option(metavar=FILE, help="The model's ink map: PNG, TIFF, JP2 or NPY.")
    ],
    labels: Annotated[str, Path, Option(metavar=FILE, help="The known ink.")],
    validation_mask: Annotated[str, Path, Option(metavar=FILE, help="The pixels to score.")],
    control: Annotated[
        list[str] | None,
        NamedPath,
        Option(metavar="NAME=FILE", help="The same model on a deliberately wrong surface. Repeat it."),
    ] = None,
    prediction_scale: Annotated[
        spec.PredictionScale, Option(help="What stands for 1 in the prediction and the controls.")
    ] = "auto",
    label_scale: Annotated[spec.LabelScale, Option(help="The scale of soft labels.")] = "binary",
    label_threshold: Annotated[float | None, Option(help="A soft label above this is ink.")] = None,
    mask_rule: Annotated[spec.MaskRule, Option(help="With positive, any value above 0 is in.")] = "binary",
    mask_threshold: Annotated[
        float | None, Option(help="A grey mask is whatever passes this share of its largest value.")
    ] = None,
    nodata: Annotated[
        list[str] | None,
        Option(metavar="INPUT=VALUE", help="What is not scored: a number, nan, alpha or none. Repeat it."),
    ] = None,
    paint_in_alpha: Annotated[
        list[str] | None,
        Option(metavar="INPUT", help="Read labels or a mask from their opacity. Repeat it."),
    ] = None,
    ignore_orientation: Annotated[bool, Option(help="Read images as stored, whatever Exif says.")] = False,
    ignore_georeference: Annotated[
        bool, Option(help="The maps correspond pixel for pixel, wherever their files say they lie.")
    ] = False,
    threshold: Annotated[float, Option(help="A score at or above this predicts ink.")] = 0.5,
    align: Annotated[spec.Alignment | None, Option(help="Crop unequal maps to their common area.")] = None,
    split_id: Annotated[str | None, Option(help="A name for the split.")] = None,
    held_out: Annotated[bool, Option(help="Declare that the split was held out.")] = False,
    holdout_level: Annotated[spec.HoldoutLevel | None, Option(help="How far from training it lies.")] = None,
    training_overlap: Annotated[spec.Overlap, Option(help="Declare any overlap with training.")] = "unknown",
    training_mask: Annotated[
        str | None, Path, Option(metavar=FILE, help="The pixels trained on, to measure the overlap.")
    ] = None,
    ground_truth_source_url: Annotated[str | None, Option(help="Where the labels are published.")] = None,
    label_ancestry: Annotated[
        spec.Ancestry, Option(help="Whether the labels descend from the model or its teachers.")
    ] = "unknown",
    label_source_sha256: Annotated[str | None, Option(help="Pins the record of that ancestry.")] = None,
    model_checkpoint_sha256: Annotated[str | None, Option(help="Pins the model.")] = None,
    model_window: Annotated[str | None, Option(metavar="ZxYxX", help="The model's input, in voxels.")] = None,
    tile_size: Annotated[
        int | None,
        Option(
            min=1, max=options.MAX_WINDOW_SIDE, help="A bootstrap tile's side. Default: the window, or 256."
        ),
    ] = None,
    method: Annotated[Method, Option(help="How the intervals are made.")] = DEFAULT_METHOD,
    resamples: Annotated[int, Option(help="Bootstrap resamples.")] = BootstrapSettings.resamples,
    seed: Annotated[int, Option(help="The bootstrap's seed.")] = BootstrapSettings.seed,
    output_format: Annotated[Format, Option("--format", help="What standard output shows.")] = "text",
) -> Parameters:
    """Score an ink prediction and its falsification controls against held-out labels.

    With --out FILE.json, the report alone is written there, and replaces an earlier one. A report that
    misses the evidence gate is published all the same, with exit code 4.
    """
    problems = Problems()
    with problems.collect():
        options.check_text("--split-id", split_id)
    with problems.collect():
        options.check_url("--ground-truth-source-url", ground_truth_source_url)
    with problems.collect():
        options.check_digest("--label-source-sha256", label_source_sha256)
    with problems.collect():
        options.check_digest("--model-checkpoint-sha256", model_checkpoint_sha256)
    with problems.collect():
        options.check_share("--threshold", threshold)
    with problems.collect():
        options.check_label_rule(label_scale, label_threshold)
    with problems.collect():
        options.check_mask_rule(mask_rule, mask_threshold)
    window = None
    with problems.collect():
        window = options.parse_window(model_window)
    controls = {}
    with problems.collect():
        controls = options.parse_controls(control or [])
    with problems.collect():
        BootstrapSettings(resamples=resamples, seed=seed, method=method)

    paths = {PREDICTION: prediction, LABELS: labels, VALIDATION_MASK: validation_mask}
    for name, path in controls.items():
        paths[spec.control_input(name)] = path
    if training_mask is not None:
        paths[TRAINING_MASK] = training_mask
    with problems.collect():
        arrange_output(submission, output_format, paths)
    readings = {}
    with problems.collect():
        readings = options.parse_readings(paths, nodata or [], paint_in_alpha or [], ignore_orientation)

    shapes = {}
    plain = []
    for name, path in paths.items():
        with problems.collect():
            submission.inputs.add_file(name, Path(path).expanduser())
            stated = readings.get(name, spec.AS_TAGGED)
            reading = sidecars.with_sidecar_value(submission.inputs.location(name), name, stated)
            if reading != stated:
                readings[name] = reading
            shapes[name], is_tagged = _check_header(submission, name, reading, prediction_scale, label_scale)
            if not is_tagged:
                plain.append(name)
    if shapes:
        with problems.collect():
            evaluated_shape(shapes, align, submission.inputs.where)
    problems.raise_any()
    if not ignore_georeference:
        check_georeferences(submission.inputs, shapes)
    _check_mask_files(submission, list(paths), readings)

    if tile_size is None:
        tile_size = max(window[1:]) if window else spec.DEFAULT_TILE_SIZE
    parameters = Parameters(
        controls=list(controls),
        shapes=dict(sorted(shapes.items())),
        align=align,
        prediction_scale=prediction_scale,
        label_scale=label_scale,
        label_threshold=label_threshold,
        mask_rule=mask_rule,
        threshold=threshold,
        split=spec.Split(
            id=split_id,
            held_out=held_out,
            training_overlap=training_overlap,
            ground_truth_source_url=ground_truth_source_url,
            label_ancestry=label_ancestry,
            label_source_sha256=label_source_sha256 and label_source_sha256.lower(),
            holdout_level=holdout_level,
        ),
        checkpoint_sha256=model_checkpoint_sha256 and model_checkpoint_sha256.lower(),
        window=window,
        tile_size=tile_size,
        resamples=resamples,
        seed=seed,
        method=method,
        mask_threshold=mask_threshold,
        readings=dict(sorted(readings.items())),
        plain=sorted(plain),
    )
    _record_look(submission, parameters)
    return parameters


def _check_header(
    submission: Submission,
    name: str,
    reading: spec.Reading,
    prediction_scale: spec.PredictionScale,
    label_scale: spec.LabelScale,
) -> tuple[spec.Shape, bool]:
    """The map's shape, and whether it needs a survey.

    This comes before hashing, so that a file past the limits is refused at once.
    """
    path = submission.inputs.location(name)
    where = submission.inputs.where(name)
    with open_input(path, name, where, reading) as source:
        if name == LABELS:  # each rule refuses a type of value that it cannot read
            Labels(source, label_scale, None)
        elif name not in spec.DRAWN_INPUTS:
            Scaled(source, prediction_scale)
        return source.shape, needs_survey(source)


def _check_mask_files(submission: Submission, names: list[str], readings: dict[str, spec.Reading]) -> None:
    mask_path = submission.inputs.location(VALIDATION_MASK)
    mask_reading = readings.get(VALIDATION_MASK, spec.AS_TAGGED)
    for name in names:
        path = submission.inputs.location(name)
        sidecars.check_mask_file(path, name, readings.get(name, spec.AS_TAGGED), mask_path, mask_reading)


def _record_look(submission: Submission, parameters: Parameters) -> None:
    """Tell the ledger what the run looks at, and all that could be varied until the number looks good."""
    names = list(parameters.shapes)
    with ThreadPoolExecutor() as pool:
        hashes = pool.map(submission.inputs.digest, names)
        digests = dict(zip(names, hashes, strict=True))
    submission.looks_at("labels", [digests.pop(LABELS)])
    submission.looks_at("predictions", [digests[PREDICTION]])  # the labels may have been saved again

    settings = {
        "checkpoint": parameters.checkpoint_sha256,
        "threshold": parameters.threshold,
        "prediction scale": parameters.prediction_scale,
        "label scale": parameters.label_scale,
        "label threshold": parameters.label_threshold,
        "mask rule": parameters.mask_rule,
        "mask threshold": parameters.mask_threshold,
        "tile size": parameters.tile_size,
        "resamples": parameters.resamples,
        "seed": parameters.seed,
        "method": parameters.method,
    }
    for name, reading in parameters.readings.items():
        settings[f"reading of {name}"] = reading.model_dump_json(exclude_defaults=True)
    submission.name_conditions(digests)
    for name, value in settings.items():
        if value is not None:
            submission.name_conditions({name: str(value)})
