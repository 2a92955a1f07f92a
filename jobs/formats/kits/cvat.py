"""The file that sets up a task in CVAT."""

from jobs.formats.documents import dump_json
from jobs.formats.kits.description import Kit
from services.errors import InputError

MAX_LABEL_LENGTH = 64  # CVAT cuts a longer name short, and its export would then have another label


def cvat_files(kit: Kit) -> dict[str, bytes]:
    labels: list[object] = []
    for label, colour in kit.legend.colours.items():
        if len(label) > MAX_LABEL_LENGTH:
            raise InputError(f"The label {label!r} is over CVAT's limit of {MAX_LABEL_LENGTH} characters.")
        labels.append({"name": label, "color": colour, "type": "any", "attributes": []})
    return {"cvat-labels.json": dump_json(labels)}
