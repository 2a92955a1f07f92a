"""The job's options, and the checks that need no more than the table and the files' headers."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jobs.ink_validation.inputs import flags, options
from jobs.ink_validation.inputs.declarations import Declaration, parse_declarations
from jobs.ink_validation.inputs.offering import Offering, name_settings
from jobs.ink_validation.inputs.shapes import evaluated_shape
from jobs.ink_validation.map_options import MapOptions
from jobs.ink_validation.ranking.spec import Parameters, Segment
from jobs.ink_validation.spec import DEFAULT_TILE_SIZE, LABELS, PREDICTION, role_of
from jobs.runtime import Submission
from jobs.stats import BootstrapSettings
from services.errors import InputError, Problems


def submit(
    submission: Submission,
    table: Annotated[
        Path, Argument(help="A row for each model on each segment: segment, model, prediction, labels.")
    ],
    tile_size: Annotated[
        int,
        Option(min=1, max=options.MAX_WINDOW_SIDE, help="A bootstrap tile's side, in the labels' pixels."),
    ] = DEFAULT_TILE_SIZE,
    threshold: flags.Threshold = 0.5,
    prediction_scale: flags.PredictionScale = "auto",
    label_scale: flags.LabelScale = "binary",
    label_threshold: flags.LabelThreshold = None,
    mask_rule: flags.MaskRule = "binary",
    mask_threshold: flags.MaskThreshold = None,
    nodata: flags.Nodata = None,
    paint_in_alpha: flags.PaintInAlpha = None,
    ignore_orientation: flags.IgnoreOrientation = False,
    ignore_georeference: flags.IgnoreGeoreference = False,
    align: flags.Align = None,
    map_scale: flags.MapScale = None,
    map_offset: flags.MapOffset = None,
    resamples: flags.Resamples = BootstrapSettings.resamples,
    seed: flags.Seed = BootstrapSettings.seed,
) -> Parameters:
    """Rank ink models by their ROC AUC, on each segment and on all the pixels together.

    The table may also have the columns validation_mask, training_mask, control_NAME, map_scale, map_offset_y
    and map_offset_x. Its paths are relative to it.
    """
    # Workers import this module too, and are spared the import of polars.
    from jobs.ink_validation.ranking.layout import lay_out
    from jobs.ink_validation.ranking.table import read_rows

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
    given.check(problems)
    with problems.collect():
        BootstrapSettings(resamples=resamples, seed=seed)
    with problems.collect():
        rows, ignored_columns = read_rows(table)
        layout = lay_out(rows)
        readings = given.readings_of(layout.paths)
        by_flags = parse_declarations(layout.paths, map_scale or [], map_offset or [])
    problems.raise_any()

    maps = Offering(submission.inputs, prediction_scale, label_scale, readings)
    for name, path in layout.paths.items():
        try:
            maps.add(name, path)
        except InputError as error:
            problems.add(InputError(f"{layout.rows[name].place}: {error}"))
    problems.raise_any()
    for segment in layout.segments.values():
        for name in segment.scored:
            declared = layout.declaration_of(name, by_flags.get(name))
            if declared and not _says_nothing(declared, maps, name, segment):
                maps.lay_on_labels(name, declared, segment.labels)
        shapes = {name: maps.shapes[name] for name in segment.inputs}
        with problems.collect():
            evaluated_shape(shapes, align, maps.inputs.where)
            given.check_segment(maps, segment.inputs, segment.labels, segment.mask)
    problems.raise_any()

    settings = given.settings(maps, tile_size=tile_size, resamples=resamples, seed=seed)
    parameters = Parameters(
        **dict(settings),
        models=sorted({row.model for row in rows}),
        segments=layout.segments,
        ignored_columns=ignored_columns,
    )
    _record_look(submission, parameters, maps.take_all())
    return parameters


def _says_nothing(declared: Declaration, maps: Offering, name: str, segment: Segment) -> bool:
    """A column of scales has 1 in most rows, and those maps are read as if it were not there."""
    return declared == Declaration() and maps.shapes[name] == maps.shapes[segment.labels]


def _record_look(submission: Submission, parameters: Parameters, digests: dict[str, str]) -> None:
    """With the items of `ink-validation`, so that a later validation of the winner shows this look."""
    conditions = {}
    for name, digest in digests.items():
        if role_of(name) == LABELS:
            submission.looks_at("labels", [digest])
            continue
        if role_of(name) == PREDICTION:
            submission.looks_at("predictions", [digest])
        conditions[name] = digest
    name_settings(submission, parameters, conditions)
