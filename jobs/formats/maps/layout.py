"""How an image stores its pixels: its channels, depth, palette and blocks, as GDAL reports them."""

import numpy as np
from rasterio.windows import Window

from jobs.formats.maps.base import MAX_DECODED_BYTES, Flags, Values
from jobs.formats.maps.gdal import Dataset, using_gdal
from jobs.formats.maps.storage import is_min_is_white
from services.errors import InputError

CHANNELS = {"gray", "undefined", "palette", "red", "green", "blue", "alpha"}
BLACK_AND_WHITE = {0: (0, 0, 0, 255), 1: (255, 255, 255, 255)}


class Layout:
    def __init__(self, dataset: Dataset, where: str) -> None:
        self.dataset = dataset
        self.where = where
        channels = [each.name for each in dataset.colorinterp]
        is_pair_of_classes = channels[1:] == ["undefined"]
        if len(channels) > 4 or is_pair_of_classes or not CHANNELS.issuperset(channels):
            raise InputError(f"{where}: has {len(channels)} channels, not grey or RGB. Save one as grey.")
        self.is_rgb = len(channels) > 2
        self.has_alpha = len(channels) in (2, 4)

        # GDAL's complex integers have no NumPy type. Any complex type is refused alike.
        type_name = dataset.dtypes[0]
        self.dtype = np.dtype("complex64" if "complex" in type_name else type_name)
        band_structure = dataset.tags(1, "IMAGE_STRUCTURE")
        self.bits = int(band_structure.get("NBITS", 8 * self.dtype.itemsize))
        self.is_inverted = is_min_is_white(dataset)
        self.palette = self._own_palette() if channels[0] == "palette" else None
        self.colour_key = self._colour_key()
        self.block_rows, self._block_columns = dataset.block_shapes[0]

    def _own_palette(self) -> Values | None:
        """GDAL makes up a palette for min-is-white and for 1-bit TIFFs."""
        entries = self.dataset.colormap(1)
        if self.is_inverted or (self.bits == 1 and entries == BLACK_AND_WHITE):
            return None
        return np.array(list(entries.values()), np.uint8)

    def _colour_key(self) -> Values | None:
        """The colour that viewers of a PNG leave transparent, with a value for each channel."""
        if self.dataset.driver != "PNG" or self.palette is not None or self.dataset.nodata is None:
            return None
        return np.array(self.dataset.nodatavals, self.dtype).reshape(-1, 1, 1)

    @property
    def opaque(self) -> int:
        """The alpha of an opaque pixel."""
        if self.dtype.kind == "f":
            return 1
        value_bits = self.bits - 1 if self.dtype.kind == "i" else self.bits
        return (1 << value_bits) - 1

    def check_blocks(self) -> None:
        columns = max(self._block_columns, self.dataset.width)
        pixel_bytes = self.dataset.count * self.dtype.itemsize
        if self.block_rows * columns * pixel_bytes > MAX_DECODED_BYTES:
            raise InputError(
                f"{self.where}: one row of its strips or tiles is over the limit of "
                f"{MAX_DECODED_BYTES >> 30} GiB. Save it with smaller ones."
            )

    def bands(self, top: int, bottom: int) -> Values:
        """The stored values, by channel, row and column."""
        with using_gdal(self.where):
            bands: Values = self.dataset.read(window=self._window(top, bottom))
        return bands

    def masked_out(self, top: int, bottom: int) -> Flags:
        """Where the file's mask band hides the pixels."""
        with using_gdal(self.where):
            is_hidden: Flags = self.dataset.read_masks(1, window=self._window(top, bottom)) == 0
        return is_hidden

    def _window(self, top: int, bottom: int) -> Window:
        return Window(0, top, self.dataset.width, bottom - top)
