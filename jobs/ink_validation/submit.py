"""The job's options, and the checks that need no more than the files' headers."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

from typer import Option

from jobs.formats.maps import open_map
from jobs.ink_validation import spec
from jobs.ink_validation.inputs import options
from jobs.ink_validation.inputs.rules import Labels, Scaled
from jobs.ink_validation.inputs.shapes import evaluated_shape
from jobs.ink_validation.report.output import Format, arrange_output
from jobs.ink_validation.spec import LABELS, PREDICTION, TRAINING_MASK, VALIDATION_MASK, Parameters
from jobs.runtime import NamedPath, Submission
from jobs.stats import BootstrapSettings
from services.errors import Problems

# The report repeats each path as it was typed, so they arrive as text. The `Path` or `NamedPath` beside
# each tells the reader of jobs.toml that it is relative to that file.
FILE = "FILE"


def submit(
    submission: Submission,
    prediction: Annotated[str, Path, Option(metavar=FILE, help="The model's ink map: PNG, TIFF or NPY.")],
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
    resamples: Annotated[int, Option(help="Bootstrap resamples.")] = BootstrapSettings.resamples,
    seed: Annotated[int, Option(help="The bootstrap's seed.")] = BootstrapSettings.seed,
    output_format: Annotated[Format, Option("--format", help="What standard output shows.")] = "text",
) -> Parameters:
    """Score an ink prediction and its falsification controls against held-out labels.

    With --out FILE.json, the report alone is written there, and replaces an earlier one. A report that
    misses the evidence gate is published all the same, with exit code 4.
    """
    problems, window, controls = Problems(), None, {}
    for check, flag, value in (
        (options.check_text, "--split-id", split_id),
        (options.check_url, "--ground-truth-source-url", ground_truth_source_url),
        (options.check_digest, "--label-source-sha256", label_source_sha256),
        (options.check_digest, "--model-checkpoint-sha256", model_checkpoint_sha256),
    ):
        with problems.collect():
            check(flag, value)
    with problems.collect():
        options.check_share("--threshold", threshold)
    with problems.collect():
        options.check_label_rule(label_scale, label_threshold)
    with problems.collect():
        window = options.parse_window(model_window)
    with problems.collect():
        controls = options.parse_controls(control or [])
    with problems.collect():
        BootstrapSettings(resamples=resamples, seed=seed)

    paths = {PREDICTION: prediction, LABELS: labels, VALIDATION_MASK: validation_mask}
    paths |= {spec.control_input(name): path for name, path in controls.items()}
    paths |= {} if training_mask is None else {TRAINING_MASK: training_mask}
    with problems.collect():
        arrange_output(submission, output_format, paths)
    shapes = {}
    for name, path in paths.items():
        with problems.collect():
            submission.inputs.add_file(name, Path(path).expanduser())
            shapes[name] = _check_header(submission, name, prediction_scale, label_scale)
    if shapes:
        with problems.collect():
            evaluated_shape(shapes, align, submission.inputs.where)
    problems.raise_any()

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
        tile_size=tile_size or (max(window[1:]) if window else spec.DEFAULT_TILE_SIZE),
        resamples=resamples,
        seed=seed,
    )
    _take_inputs(submission, parameters)
    return parameters


def _check_header(
    submission: Submission, name: str, prediction_scale: spec.PredictionScale, label_scale: spec.LabelScale
) -> spec.Shape:
    """This comes before hashing, so that a file past the limits is refused at once."""
    with open_map(submission.inputs.location(name), submission.inputs.where(name)) as source:
        if name == LABELS:  # each rule refuses a type of value that it cannot read
            Labels(source, label_scale, None)
        elif name not in (VALIDATION_MASK, TRAINING_MASK):
            Scaled(source, prediction_scale)
        return source.shape


def _take_inputs(submission: Submission, parameters: Parameters) -> None:
    with ThreadPoolExecutor() as pool:
        digests = dict(
            zip(parameters.shapes, pool.map(submission.inputs.digest, parameters.shapes), strict=True)
        )
    submission.looks_at("labels", [digests.pop(LABELS)])
    submission.looks_at("predictions", [digests[PREDICTION]])  # the labels may have been saved again
    settings = {
        "checkpoint": parameters.checkpoint_sha256,
        "threshold": parameters.threshold,
        "prediction scale": parameters.prediction_scale,
        "label scale": parameters.label_scale,
        "label threshold": parameters.label_threshold,
        "mask rule": parameters.mask_rule,
        "tile size": parameters.tile_size,
        "resamples": parameters.resamples,
        "seed": parameters.seed,
    }
    submission.name_conditions(
        digests | {name: str(value) for name, value in settings.items() if value is not None}
    )
