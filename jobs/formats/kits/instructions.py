"""The page of a kit that tells its reviewer what to draw, and how to hand the work back."""

from jobs.formats.annotations.doubts import IGNORE_LABEL
from jobs.formats.bands import KeptBands
from jobs.formats.kits.description import BACKGROUND_LABEL, UNSCORED, Kit, Legend, Tool

_STEPS: dict[Tool, list[str]] = {
    "label-studio": [
        "Create a new project. Under Labeling Setup, choose Custom template and paste in interface.xml.",
        "Import the files of the folder images. For very many, import tasks.json in their place: start Label "
        "Studio with LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true and with "
        "LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT set to this folder, and add images as the project's local "
        "storage, without syncing it.",
        "Submit every task, even one with nothing to draw. A skipped task counts as not seen.",
        "Export as JSON, and save the file in the folder labels.",
    ],
    "cvat": [
        "Create a new task. Under Labels, choose Raw and paste in cvat-labels.json.",
        "Add the files of the folder images. Under Advanced configuration, set Image quality to 100.",
        "Go through every frame. One that you leave as it is counts as having nothing to draw.",
        "Export the task's dataset as COCO 1.0, without images, and unpack it into the folder labels.",
    ],
    "labelme": [
        "In this folder, run: labelme images --config labelme.yaml --output labels",
        "Go through every image. On one with nothing to draw, tick the flag inspected, so that it is saved.",
    ],
    "qgis": [
        "Open project.qgs. The attribute table of the layer crops lists the images, and zooms to each.",
        "Switch on editing of the layer labels, add polygons, and choose each one's label.",
        "Go through every crop. One that you leave as it is counts as having nothing to draw.",
        "Save your edits, and close QGIS.",
    ],
}


def instructions(kit: Kit, bands: KeptBands | None) -> bytes:
    lines = [
        f"Blind labels by {kit.reviewer}",
        "",
        f"There are {len(kit.crops):,} images. Inspect all of each one, and work alone. Do not look at any",
        "model's predictions or at anyone else's labels, and use no automatic or AI tool to draw.",
    ]
    if bands:
        shown = ", ".join(map(str, bands.shown))
        lines.append(f"They show the bands {shown} as red, green and blue, stretched within each image.")
    lines += ["", "What to draw", ""]
    lines += [f"- {rule}" for rule in _rules(kit.legend)]
    lines += ["", "How", ""]
    steps = [*_STEPS[kit.tool], "Send this folder back. You may leave out the folder images."]
    lines += [f"{number}. {step}" for number, step in enumerate(steps, start=1)]
    return "\n".join(lines).encode() + b"\n"


def _rules(legend: Legend) -> list[str]:
    if legend.classes:
        rules = [
            f"Give each area its class: {', '.join(legend.classes)}.",
            "Where shapes of two classes overlap, the smaller shape wins.",
        ]
    else:
        rules = [
            f"{legend.target}: outline each one with a shape of its own.",
            f"{BACKGROUND_LABEL}: what is certainly not that. Over the target, it cuts a hole.",
        ]
    rules.append(f"{IGNORE_LABEL}: whatever you cannot judge. It is not scored.")
    if legend.unlabelled == UNSCORED:
        return [*rules, "What no shape covers is not scored."]
    return [*rules, f"What no shape covers counts as {legend.unlabelled}, so miss nothing."]
