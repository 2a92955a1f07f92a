"""Reads the nodata value that GDAL keeps beside a raster, in `FILE.aux.xml`."""

from pathlib import Path
from xml.etree import ElementTree

MAX_XML_BYTES = 64 << 20  # histograms and attribute tables can be long


def nodata_beside(path: Path) -> str | None:
    """The value as it is written. Raises ValueError if the sidecar cannot be read."""
    sidecar = path.with_name(f"{path.name}.aux.xml")
    if not sidecar.is_file():
        return None
    try:
        if sidecar.stat().st_size > MAX_XML_BYTES:
            raise ValueError("too large")
        return ElementTree.parse(sidecar).findtext("PAMRasterBand/NoDataValue")
    except (ElementTree.ParseError, OSError, LookupError) as error:
        raise ValueError(str(error)) from error
