"""The files that set up a project in Label Studio."""

from xml.etree import ElementTree

from jobs.formats.documents import dump_json
from jobs.formats.kits.description import IMAGES, Kit
from services.errors import InputError


def label_studio_files(kit: Kit) -> dict[str, bytes]:
    tasks = []
    for name in kit.crops:
        tasks.append({"data": {"image": f"/data/local-files/?d={IMAGES}/{name}.png"}})
    return {"interface.xml": _interface(kit), "tasks.json": dump_json(tasks)}


def _interface(kit: Kit) -> bytes:
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name="image", value="$image", zoom="true", zoomControl="true")
    for tag, name in (("PolygonLabels", "Polygons"), ("BrushLabels", "Brush")):
        ElementTree.SubElement(view, "Header", value=name)
        tool = ElementTree.SubElement(view, tag, name=name.lower(), toName="image")
        for label, colour in kit.legend.colours.items():
            if "$" in label:
                raise InputError(f"The label {label!r} has a $, which begins a variable in Label Studio.")
            ElementTree.SubElement(tool, "Label", value=label, background=colour)
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode").encode() + b"\n"
