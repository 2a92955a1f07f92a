"""What `register` prints: the protocol in a few lines, and the commands that come next."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from jobs.api.config import DEFAULT_FILE
from jobs.cli.terminal import say, show
from jobs.formats.bands import KeptBands
from jobs.formats.classes import class_flags
from jobs.formats.snapshot import name_key
from jobs.inference.spec import Declared, DeclaredCoco, Entry
from jobs.notes.numbers import counted
from jobs.positive_holdout.design.registering import design_lines
from jobs.positive_holdout.freeze.study import PROTOCOL
from jobs.positive_holdout.register.drafting import Draft, Request
from jobs.positive_holdout.separation.overlaps import Overlap, overlap_note
from jobs.stats.support import ENOUGH_CLUSTERS
from services.digests import digest_bytes


def _described(entry: Entry | None, bands: KeptBands | None) -> str:
    if entry is None:
        return "a checkpoint that describes itself"
    if isinstance(entry, DeclaredCoco):
        return "COCO predictions made elsewhere, which the report marks as declared"
    if isinstance(entry, Declared):
        return f"predictions made elsewhere ({entry.values}), which the report marks as declared"
    given = f"{bands.summary}," if bands else "RGB / 255"
    return f"{entry.summary}; its input is {given} with the mean {entry.mean} and the std {entry.std}"


def show_draft(draft: Draft, out: Path) -> None:
    show(f"Registered {out / PROTOCOL} as {digest_bytes(draft.data)}, and wrote {out / DEFAULT_FILE}.")
    _show_holdout(draft)
    if draft.protocol.design:
        show("\n".join(design_lines(draft.protocol.design)))
    _show_separation(draft)
    for role, model in draft.models.items():
        show(f"Model {role}: {_described(model.entry, draft.protocol.bands)}.")
        channel = getattr(model.entry, "output_channel", None)
        if channel is not None:
            show(f"Its output channel {channel}, counted from 0, is the target.")
    for role in draft.untried_roles:
        say(f"The model {role} was pinned but not loaded, because its extra is not installed here.")
    _show_curves_and_slices(draft)
    for caution in draft.cautions:
        say(caution)
    show("The protocol declares that the labels are made blind to the models, and never used for training.")


def _show_curves_and_slices(draft: Draft) -> None:
    protocol = draft.protocol
    if protocol.curves:
        show(f"Curves: for {', '.join(protocol.roles_with_scores)}. --no-curves makes a smaller bundle.")
    elif protocol.roles_with_scores:
        show(f"No curves: {draft.why_no_curves}.")
    for column, slices in protocol.slices.items():
        sizes = [f"{each.value or 'no value'} ({len(each.ids):,})" for each in slices]
        show(f"Slices by {column}, with their crops: {'; '.join(sizes)}.")


def _show_holdout(draft: Draft) -> None:
    protocol = draft.protocol
    crops = len(draft.selected)
    groups = len({name_key(record.spatial_group) for record in draft.selected})
    width, height = protocol.crop_size
    show(
        f"Holdout: {crops:,} crops in {counted(groups, 'spatial group')}, "
        f"{width}×{height} pixels of {protocol.gsd_m:g} m."
    )
    if protocol.other_crop_sizes:
        show(f"{len(protocol.other_crop_sizes):,} of the crops have other sizes.")
    clusters = groups if protocol.bootstrap.cluster == "spatial_group" else crops
    if clusters < ENOUGH_CLUSTERS:
        say(f"An interval needs {ENOUGH_CLUSTERS} clusters or more to be trusted, and this has {clusters}.")


def _show_separation(draft: Draft) -> None:
    if not draft.separations:
        say("No --exclude was given, so leakage was not checked. The report will say so.")
        return
    records = 0
    distances: list[float] = []
    overlaps: list[Overlap] = []
    for separation in draft.separations:
        overlaps += separation.overlaps
        records += separation.records
        distances += separation.nearest_metres
    if overlaps:
        show(f"The {records:,} reference records keep the buffer, but are not clear of the holdout.")
        show(overlap_note(overlaps))
    else:
        show(f"No leak among {records:,} reference records.")
    if distances:
        show(f"The nearest is {min(distances):,.0f} m away; {draft.buffer_metres:,.0f} m are required.")


def show_next(request: Request, reviews: Sequence[Path], reviewer_type: str, out: Path) -> None:
    absent = [path for path in reviews if not path.exists()]
    show("\nNext, with each reviewer's own EXPORT and NAME:" if absent else "\nNext:")
    reviewer = ["--reviewer", "NAME", "--reviewer-type", reviewer_type, "--attest-blind"]
    reviewer += class_flags(request.settings.get("classes", {}))
    for path in absent:
        _show_command("import", "review", "EXPORT", "--dataset", request.snapshot, *reviewer, "--out", path)
    config = [] if out.samefile(Path.cwd()) else ["--config", out / DEFAULT_FILE]
    if "adjudication" in request.settings:
        _show_command("rate", "serve", "holdout", *config, "--adjudicator", "NAME")
    trust = ["--trust-model"] if request.model_flags.trusted else []
    _show_command("submit", "positive-holdout", *config, *trust, "--out", out / "report")


def _show_command(*words: object) -> None:
    arguments = shlex.join(str(word) for word in words)
    show(f"  holdout-jobs {arguments}")
