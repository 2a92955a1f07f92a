"""Zarr 2, Zarr 3 and OME-Zarr give what the same values give as NPY."""

import json
import re
import shutil
import warnings

import numpy as np
import pytest
import zarr

from jobs.formats.maps import base, open_map
from jobs.formats.maps.zarr_files import ZarrFiles
from services.errors import InputError

LAYOUTS = {
    "format 2": {"zarr_format": 2},
    "format 2, nested, by columns": {
        "zarr_format": 2,
        "order": "F",
        "chunk_key_encoding": {"name": "v2", "separator": "/"},
    },
    "format 3": {},
    "format 3, in shards": {"shards": (40, 48)},
}


def as_zarr(values, chunks=(20, 24), **options):
    return lambda path: zarr.create_array(path, data=values, chunks=chunks, **options)


def as_ome(values, zarr_format=3, size=1.0, shift=0.0):
    """A pyramid with the axes t, c, z, y and x, whose second level is of no use."""

    def write(path):
        group = zarr.create_group(path, zarr_format=zarr_format)
        group.create_array("s0", data=values[None, None, None], chunks=(1, 1, 1, 32, 32))
        group.create_array("s1", data=np.ones((1, 1, 1, 4, 4), values.dtype))
        steps = [
            {"type": "scale", "scale": [1, 1, 1, size, size]},
            {"type": "translation", "translation": [0, 0, 0, shift, 0]},
        ]
        pyramid = {
            "axes": [{"name": name} for name in "tczyx"],
            "datasets": [{"path": "s0", "coordinateTransformations": steps}, {"path": "s1"}],
        }
        attributes = {"multiscales": [pyramid]}
        group.attrs.update({"ome": attributes} if zarr_format == 3 else attributes)

    return write


def figures(report):
    return report["evaluation"], report["intervals"], report["evaluated_arrays_sha256"]


def change_metadata(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_array_scores_as_its_values_do(validate, scene, layout):
    prediction, labels, _ = scene
    stores = [as_zarr(each, **LAYOUTS[layout]) for each in (prediction, labels, np.ones_like(labels))]
    assert figures(validate(*stores)) == figures(validate(prediction, labels))


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_an_ome_image_is_read_at_full_resolution(validate, scene, zarr_format):
    prediction, labels, _ = scene
    floats = prediction / np.float32(255)
    report = validate(as_ome(floats, zarr_format), labels)
    assert figures(report) == figures(validate(floats, labels))
    assert "level s0" in report["inputs"]["prediction"]["conversions"][0]


def test_a_zipped_store_is_read_with_or_without_its_folder(validate, scene, tmp_path):
    prediction, labels, _ = scene
    as_zarr(prediction, shards=(40, 48))(tmp_path / "map.zarr")
    bare = shutil.make_archive(tmp_path / "bare", "zip", tmp_path / "map.zarr")
    in_folder = shutil.make_archive(tmp_path / "in-folder", "zip", tmp_path, "map.zarr")
    expected = figures(validate(prediction, labels))
    assert figures(validate(bare, labels)) == figures(validate(in_folder, labels)) == expected


def test_only_the_chunks_of_the_wanted_rows_are_read_and_each_once(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(base, "STRIP_PIXELS", 64)
    as_zarr(scene[0])(tmp_path / "map")
    files = ZarrFiles.of_folder(tmp_path / "map", "map")
    opened = []
    with open_map(
        ZarrFiles(files.names, lambda name: opened.append(name) or files.open(name)), "map"
    ) as map_:
        rows = [map_.read(row, row + 1) for row in range(20, 40)]
    assert np.array_equal(np.concatenate(rows), scene[0][20:40])
    assert sorted(opened) == ["c/1/0", "c/1/1", "c/1/2", "zarr.json"]


def test_a_missing_chunk_of_scores_is_warned_of(validate, scene, tmp_path):
    prediction, labels, _ = scene
    as_zarr(prediction)(tmp_path / "map")
    (tmp_path / "map/c/1/1").unlink()
    assert any(
        "1 of 9 chunks have no file" in each for each in validate(tmp_path / "map", labels)["warnings"]
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda store: (store / "1.1").write_bytes(b"cut short"), "cannot be decoded"),
        (lambda store: (store / ".zarray").write_text("{"), "is not a JSON object"),
        (lambda store: (store / ".zarray").unlink() or (store / ".zattrs").unlink(), "nor a Zarr store"),
        (lambda store: change_metadata(store / ".zarray", dimension_separator="/"), "would read as blank"),
        (lambda store: change_metadata(store / ".zarray", filters=[{"id": "pickle"}]), "codec 'pickle'"),
        (lambda store: change_metadata(store / ".zarray", chunks=[10**5, 10**5]), "row of its chunks"),
        (lambda store: change_metadata(store / ".zarray", shape=[3, 48, 64], chunks=[1, 8, 8]), "two axes"),
    ],
)
def test_a_faulty_store_is_refused_by_its_cause(validate, scene, tmp_path, spoil, message):
    prediction, labels, _ = scene
    as_zarr(prediction, zarr_format=2)(tmp_path / "map")
    spoil(tmp_path / "map")
    with pytest.raises(InputError, match=message):
        validate(tmp_path / "map", labels)


def test_a_codec_inside_a_shard_is_checked_too(scene, tmp_path):
    as_zarr(scene[0], shards=(40, 48))(tmp_path / "map")
    metadata = tmp_path / "map/zarr.json"
    metadata.write_text(metadata.read_text().replace('"zstd"', '"numcodecs.pickle"'))
    with pytest.raises(InputError, match="never run here"), open_map(tmp_path / "map", "map"):
        pass


def test_a_linked_folder_of_chunks_does_not_pass_for_blank_ones(validate, scene, tmp_path):
    prediction, labels, _ = scene
    as_zarr(prediction)(tmp_path / "map")
    (tmp_path / "map/c/1").rename(tmp_path / "elsewhere")
    (tmp_path / "map/c/1").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="leads outside"):
        validate(tmp_path / "map", labels)


def test_a_plain_group_names_an_array_to_give(validate, scene, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        group = zarr.create_group(tmp_path / "group")
        group.create_array("ink", data=scene[0])
        group.create_array("column", data=np.arange(5))
    with pytest.raises(InputError, match=r"such as .*group/ink"):
        validate(tmp_path / "group", scene[1])


def test_coordinates_that_disagree_must_be_declared_or_ignored(validate, scene):
    prediction, labels, _ = scene
    maps = as_ome(prediction, size=8, shift=32), as_ome(labels, size=8), np.ones_like(labels)
    with pytest.raises(InputError, match="a scale of 1 and an offset of 4,0"):
        validate(*maps)
    assert figures(validate(*maps, ignore_georeference=True)) == figures(validate(prediction, labels))


@pytest.mark.parametrize(
    ("nodata", "options"),
    [
        (
            np.uint8(255),
            {"zarr_format": 2, "fill_value": 255, "attributes": {"_ARRAY_DIMENSIONS": ["y", "x"]}},
        ),
        (np.uint8(255), {"attributes": {"_FillValue": 255}}),
        (np.uint8(255), {"attributes": {"missing_value": [255]}}),
        (np.uint8(255), {"attributes": {"_FillValue": None, "nodata": 255}}),
        (np.float32("nan"), {"attributes": {"_FillValue": "AAAAAAAA+H8="}}),
    ],
)
def test_nodata_as_xarray_and_gdal_write_it_is_not_scored(validate, scene, nodata, options):
    prediction, labels, _ = scene
    scores = np.minimum(prediction, 254)
    if nodata.dtype.kind == "f":
        scores = scores / np.float32(255)
    mask = np.ones_like(labels)
    mask[:10] = False
    found = validate(as_zarr(np.where(mask, scores, nodata), **options), labels)
    assert found["evaluation"] == validate(scores, labels, mask)["evaluation"]


def test_a_plain_fill_value_is_a_score(validate, scene):
    prediction, labels, _ = scene
    scores = np.where(prediction > 200, np.uint8(255), prediction)
    assert (
        validate(as_zarr(scores, zarr_format=2, fill_value=255), labels)["evaluation"]["pixels"]
        == labels.size
    )


def test_packed_scores_are_not_read_on_their_types_scale(validate, scene):
    with pytest.raises(InputError, match=r"a score is 0\.005 times the stored value"):
        validate(as_zarr(scene[0], attributes={"scale_factor": 0.005}), scene[1])


@pytest.mark.parametrize("layout", ["format 2", "format 3", "format 3, in shards"])
def test_a_writers_own_settings_of_a_compressor_are_passed_over(validate, scene, tmp_path, layout):
    prediction, labels, _ = scene
    as_zarr(prediction, **LAYOUTS[layout])(tmp_path / "store")
    metadata = tmp_path / "store" / (".zarray" if layout == "format 2" else "zarr.json")
    changed, count = re.subn(r'"c?level":', r'"nthreads": 4, \g<0>', metadata.read_text())
    assert count
    metadata.write_text(changed)
    assert validate(tmp_path / "store", labels)["evaluation"] == validate(prediction, labels)["evaluation"]
