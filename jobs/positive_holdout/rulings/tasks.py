"""Describes a study's disputed regions to the rating server: one task a region, for one adjudicator."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

from jobs.formats.crops import Pixels
from jobs.formats.false_colour import picture_of_crop
from jobs.formats.objects import Object
from jobs.formats.snapshot import MANIFEST, Record, Snapshot
from jobs.notes.numbers import counted
from jobs.positive_holdout.freeze.offering import offer_study
from jobs.positive_holdout.freeze.record_checks import record_faults
from jobs.positive_holdout.freeze.study import CANDIDATES, PROTOCOL, REVIEWS
from jobs.positive_holdout.labels.crop_labels import labels_by_crop
from jobs.positive_holdout.labels.kits import registered_crops
from jobs.positive_holdout.labels.reviews import read_reviews
from jobs.positive_holdout.protocol import pins
from jobs.positive_holdout.protocol.schema import Protocol, read_protocol
from jobs.positive_holdout.rulings import pictures, reading
from jobs.rating.forms import NOTES, Choice, Form, Option
from jobs.rating.study import RatingStudy
from jobs.rating.tasks import Batch, Picture, Task
from jobs.runtime.inputs import LocalInputs
from services.errors import Problems

CROPS_IN_MEMORY = 4

LoadCrop = Callable[[], Pixels]


def study_of_disputes(
    candidates: Path, protocol_file: Path, review_files: Sequence[Path], adjudicator: str
) -> RatingStudy:
    """No model and no prediction is opened."""
    inputs = LocalInputs()
    inputs.add_file(PROTOCOL, protocol_file)
    protocol = read_protocol(inputs, PROTOCOL)
    reading.check_allowed(protocol, str(protocol_file))
    offer_study(inputs, candidates, None, [], review_files)
    reviews = read_reviews(inputs, inputs.names(REVIEWS), protocol)
    reading.check_independent(adjudicator, reviews, "--adjudicator")

    snapshot = Snapshot(inputs, CANDIDATES)
    records = registered_crops(snapshot, protocol, str(protocol_file))
    _check_images(inputs, snapshot, records, protocol)

    @lru_cache(CROPS_IN_MEMORY)
    def load_crop(crop: str) -> Pixels:
        return picture_of_crop(snapshot, snapshot.records[crop])

    form = _form(protocol)
    tasks = []
    for crop, labels in labels_by_crop(records, reviews, protocol).items():
        for region in labels.disputed_regions(labels.marks()):
            item = reading.item_of(crop, region.name)
            media = _pictures(partial(load_crop, crop), region.pixels)
            image = protocol.selected_image_sha256[crop]
            tasks.append(Task(adjudicator, item, "region", form, media, subject=image))

    digests = {}
    for number, digest in enumerate(sorted(map(inputs.digest, reviews)), start=1):
        digests[f"{reading.REVIEW_INPUT} {number}"] = digest
    notice = f"The reviewers dispute {counted(len(tasks), 'region')} wide enough for a ruling."
    if not tasks:
        notice += " So stop the server once it has started, and submit: the empty log is all that it needs."
    return RatingStudy(
        family=reading.FAMILY,
        title="Disputed regions",
        batches=[Batch("regions", tasks)],
        inputs=digests,
        item_key="region",
        log_name=reading.RULINGS,
        notices=[notice],
    )


def _check_images(
    inputs: LocalInputs, snapshot: Snapshot, records: Sequence[Record], protocol: Protocol
) -> None:
    """Now, and not when the adjudicator comes to that crop."""
    problems = Problems()
    for record in records:
        problems.extend(record_faults(record, protocol, snapshot.where(MANIFEST)))
        problems.extend(pins.raster_faults(inputs, snapshot.name(record.image), record.image_sha256))
    problems.raise_any()


def _form(protocol: Protocol) -> Form:
    if protocol.classes:
        labels = list(protocol.classes)
    else:
        target = protocol.target or "the target"
        labels = [f"Yes: {target}", "No: background"]
    options = []
    for value, label in zip(reading.answers_of(protocol), [*labels, "Unsure, or mixed"], strict=True):
        options.append(Option(value, label, key="u" if value == reading.UNSURE else ""))

    asked = "What is the marked region?" if protocol.classes else "Is the marked region the target?"
    instruction = (
        "The reviewers disagree on the region within the yellow line. Your answer holds for all of it. "
        "If you cannot tell, or it is partly one thing and partly another, say so: it then stays unscored."
    )
    return Form("Disputed region", instruction, [Choice(reading.QUESTION, asked, options=options), NOTES])


def _pictures(load_crop: LoadCrop, pixels: Object) -> list[Picture]:
    return [
        Picture(lambda: pictures.close_up(load_crop(), pixels, marked=True), "The region"),
        Picture(lambda: pictures.close_up(load_crop(), pixels, marked=False), "The same, unmarked"),
        Picture(lambda: pictures.overview(load_crop(), pixels), "The whole crop"),
    ]
