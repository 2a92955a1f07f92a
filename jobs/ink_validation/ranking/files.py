"""A ranking's files, and its summary for the terminal."""

from jobs.formats.documents import dump_json
from jobs.ink_validation.ranking import cautions
from jobs.ink_validation.ranking.findings import Findings
from jobs.ink_validation.ranking.page import HEADINGS, answer, basis, page_context, shown_cells
from jobs.ink_validation.ranking.sheets import controls_sheet, ranking_sheet
from jobs.ink_validation.ranking.spec import POOLED
from jobs.notes import with_codes
from jobs.runtime import Report, Summary
from jobs.runtime.publication import as_csv
from services.blobs import Blobs

Json = dict[str, object]

REPORT_FILE = "ranking.json"
SCHEMA_VERSION = 1
WARNINGS_IN_TERMINAL = 10
RULES = {"threshold", "label_scale", "label_threshold", "mask_rule", "mask_threshold", "align"}


def write_report(found: Findings, blobs: Blobs) -> Report:
    parameters = found.parameters
    settings = parameters.bootstrap
    ranking = ranking_sheet(found)
    controls = controls_sheet(found)
    document = {
        "schema_version": SCHEMA_VERSION,
        **with_codes("answer", [cautions.answer(found)]),
        "ranked_by": "roc_auc",
        "models": parameters.models,
        "ranking": ranking.records(),
        "controls": controls.records(),
        "segments": {name: _segment(found, name) for name in parameters.segments},
        "rules": parameters.model_dump(include=RULES),
        "intervals": {
            "method": settings.method,
            "level": settings.level,
            "resamples": settings.resamples,
            "seed": settings.seed,
            "requested_tile_size": parameters.tile_size,
        },
        "inputs": _inputs(found),
        **with_codes("limitations", cautions.limitations()),
        **with_codes("warnings", cautions.warnings(found)),
    }
    files = {REPORT_FILE: dump_json(document), "ranking.csv": as_csv(ranking, {})}
    if controls.rows:
        files["controls.csv"] = as_csv(controls, {})
    return Report(
        main=REPORT_FILE,
        summary=_summary(found),
        answer=answer(found),
        template="jobs.ink_validation.ranking:ink_ranking.html",
        context=page_context(found, blobs),
        files=files,
    )


def _segment(found: Findings, name: str) -> Json:
    ground = found.grounds[name]
    segment = found.parameters.segments[name]
    return {
        **segment.model_dump(),
        "missing_models": [model for model in found.parameters.models if model not in segment.entries],
        "evaluated_shape": ground.truth.shape,
        "pixels": ground.pixels,
        "unscored_pixels": ground.unscored.pixels,
        "tile_size": ground.tiling.size,
        "tiles": len(ground.tiling.cells),
        "crop": found.crops[name].view.model_dump(exclude={"dots"}),
    }


def _inputs(found: Findings) -> Json:
    inputs: Json = {}
    for name, conversions in found.conversions.items():
        source = found.sources[name]
        inputs[name] = {
            "sha256": source.sha256,
            "shape": source.as_stored().shape,
            "source_scale": found.scored[name].scale if name in found.scored else None,
            **with_codes("conversions", conversions),
        }
    return inputs


def _summary(found: Findings) -> Summary:
    these_segments, winner_flattered, *_ = cautions.limitations()
    lines = [cautions.answer(found), f"It rests on {basis(found)}", "", these_segments, winner_flattered]
    warnings = cautions.warnings(found)
    lines += [f"Warning: {warning}" for warning in warnings[:WARNINGS_IN_TERMINAL]]
    if len(warnings) > WARNINGS_IN_TERMINAL:
        lines.append(f"The report has {len(warnings) - WARNINGS_IN_TERMINAL:,} more warnings.")
    rows = [shown_cells(placing) for placing in found.placings[POOLED]]
    return Summary(lines=lines, columns=HEADINGS if rows else [], rows=rows)
