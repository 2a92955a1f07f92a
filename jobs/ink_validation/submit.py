"""The job's options, and the checks that need no more than the files' headers."""

from pathlib import Path
from typing import Annotated

from typer import Option

from jobs.ink_validation import spec
from jobs.ink_validation.inputs import flags, options
from jobs.ink_validation.inputs.declarations import parse_declarations
from jobs.ink_validation.inputs.offering import Offering, name_settings
from jobs.ink_validation.inputs.shapes import evaluated_shape
from jobs.ink_validation.map_options import MapOptions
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
        str, Path, Option(metavar=FILE, help="The model's ink map: PNG, TIFF, JP2, NPY or Zarr.")
    ],
    labels: Annotated[str, Path, Option(metavar=FILE, help="The known ink.")],
    validation_mask: Annotated[str, Path, Option(metavar=FILE, help="The pixels to score.")],
    control: Annotated[
        list[str] | None,
        NamedPath,
        Option(metavar="NAME=FILE", help="The same model on a deliberately wrong surface. Repeat it."),
    ] = None,
    prediction_scale: flags.PredictionScale = "auto",
    label_scale: flags.LabelScale = "binary",
    label_threshold: flags.LabelThreshold = None,
    mask_rule: flags.MaskRule = "binary",
    mask_threshold: flags.MaskThreshold = None,
    nodata: flags.Nodata = None,
    paint_in_alpha: flags.PaintInAlpha = None,
    ignore_orientation: flags.IgnoreOrientation = False,
    ignore_georeference: flags.IgnoreGeoreference = False,
    threshold: flags.Threshold = 0.5,
    align: flags.Align = None,
    map_scale: flags.MapScale = None,
    map_offset: flags.MapOffset = None,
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
    resamples: flags.Resamples = BootstrapSettings.resamples,
    seed: flags.Seed = BootstrapSettings.seed,
    output_format: Annotated[Format, Option("--format", help="What standard output shows.")] = "text",
) -> Parameters:
    """Score an ink prediction and its falsification controls against held-out labels.

    With --out FILE.json, the report alone is written there, and replaces an earlier one. A report that
    misses the evidence gate is published all the same, with exit code 4.
    """
    given = MapOptions(
        threshold=threshold,
        prediction_scale=prediction_scale,
        label_scale=label_scale,
        label_threshold=label_threshold,
        mask_rule=mask_rule,
        mask_threshold=mask_threshold,
        nodata=nodata or [],
        paint_in_alpha=paint_in_alpha or [],
        ignore_orientation=ignore_orientation,
        ignore_georeference=ignore_georeference,
        align=align,
    )
    problems = Problems()
    with problems.collect():
        options.check_text("--split-id", split_id)
    with problems.collect():
        options.check_url("--ground-truth-source-url", ground_truth_source_url)
    with problems.collect():
        options.check_digest("--label-source-sha256", label_source_sha256)
    with problems.collect():
        options.check_digest("--model-checkpoint-sha256", model_checkpoint_sha256)
    given.check(problems)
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
        readings = given.readings_of(paths)
    declarations = {}
    with problems.collect():
        declarations = parse_declarations(paths, map_scale or [], map_offset or [])

    maps = Offering(submission.inputs, prediction_scale, label_scale, readings)
    for name, path in paths.items():
        with problems.collect():
            maps.add(name, Path(path).expanduser())
    for name, declared in declarations.items():
        maps.lay_on_labels(name, declared, LABELS)
    if maps.shapes:
        with problems.collect():
            evaluated_shape(maps.shapes, align, submission.inputs.where)
    problems.raise_any()
    given.check_segment(maps, list(paths), LABELS, VALIDATION_MASK)

    if tile_size is None:
        tile_size = max(window[1:]) if window else spec.DEFAULT_TILE_SIZE
    settings = given.settings(maps, tile_size=tile_size, resamples=resamples, seed=seed)
    parameters = Parameters(
        **dict(settings),
        controls=list(controls),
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
        method=method,
    )
    _record_look(submission, parameters, maps.take_all())
    return parameters


def _record_look(submission: Submission, parameters: Parameters, digests: dict[str, str]) -> None:
    """Tell the ledger what the run looks at, and under which conditions."""
    submission.looks_at("labels", [digests.pop(LABELS)])
    submission.looks_at("predictions", [digests[PREDICTION]])  # the labels may have been saved again
    others = {**digests, "checkpoint": parameters.checkpoint_sha256, "method": parameters.method}
    name_settings(submission, parameters, others)
