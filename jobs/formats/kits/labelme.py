"""The file that configures LabelMe."""

import yaml

from jobs.formats.kits.description import Kit


def labelme_files(kit: Kit) -> dict[str, bytes]:
    settings = {
        "labels": kit.legend.labels,
        "validate_label": "exact",
        "sort_labels": False,
        "auto_save": True,
        # LabelMe saves no file for an image that was left as it was, so an empty one needs a tick.
        # Empty files in the kit would do too, but a crop that nobody opened would then pass for empty.
        "flags": ["inspected"],
    }
    return {"labelme.yaml": yaml.safe_dump(settings, sort_keys=False).encode()}
