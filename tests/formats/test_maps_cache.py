from PIL import Image
from rasterio.env import get_gdal_config, set_gdal_config

from jobs.formats.maps.image import open_image


def test_opening_a_map_leaves_the_size_of_the_block_cache_as_it_was(tmp_path):
    path = tmp_path / "map.png"
    Image.new("L", (4, 4)).save(path)
    before = get_gdal_config("GDAL_CACHEMAX")
    set_gdal_config("GDAL_CACHEMAX", 99 << 20)
    try:
        with path.open("rb") as stream, open_image(path, stream, "map.png", is_png=True, categorical=False):
            pass
        assert get_gdal_config("GDAL_CACHEMAX") == 99 << 20
    finally:
        set_gdal_config("GDAL_CACHEMAX", before)
