import io
import re

import numpy as np
import pytest
from PIL import Image

from tests.support.exports import HEIGHT, WIDTH, rectangle, save
from tests.support.studies import write_raster

TARGET = rectangle(8, 4, 28, 20)
OTHER = rectangle(30, 4, 40, 12)
UNSURVEYED = rectangle(0, 24, WIDTH, HEIGHT)
NOTHING = rectangle(0, 0, 0, 0)
ROWS, COLUMNS = np.mgrid[:HEIGHT, :WIDTH]
DISC = np.hypot(ROWS - 14.5, COLUMNS - 14.5) < 10


def advised(error, pattern=r"--mask-threshold [\d.]*\d"):
    return re.search(pattern, error)[0].split()


def through_jpeg(pixels, **options):
    stream = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).save(stream, "JPEG", **options)
    return np.asarray(Image.open(stream))


def resized(pixels, by, method):
    image = Image.fromarray(pixels.astype(np.uint8)).resize((WIDTH // by, HEIGHT // by), Image.NEAREST)
    return np.asarray(image.resize((WIDTH, HEIGHT), method))


@pytest.mark.parametrize(
    "grey",
    [
        through_jpeg(255 * DISC, quality=75),
        through_jpeg(255 * DISC, quality=100),
        resized(255 * DISC, 2, Image.BILINEAR),
        resized(255 * DISC, 4, Image.BICUBIC),
        255 * rectangle(8, 4, 28, 20) + 128 * rectangle(28, 4, 29, 20),
    ],
)
def test_grey_values_are_refused_and_the_threshold_gives_the_target(review, tmp_path, grey):
    save(tmp_path / "masks/a.png", grey)
    advice = advised(review("masks", "--positive", "255", code=2))
    assert (review("masks", "--positive", "255", *advice) == (grey >= 128)).all()
    assert (review("masks", *advice) == (grey >= 128)).all() and review.record["mask_threshold"] == 128


def test_a_jpeg_of_black_paint_on_white(review, tmp_path):
    save(tmp_path / "masks/a.jpg", 255 * ~DISC)
    advice = advised(review("masks", "--positive", "0", "--background", "255", code=2))
    assert (review("masks", "--positive", "0", "--background", "255", *advice) == DISC).all()


def test_a_threshold_keeps_colours_apart(review, tmp_path):
    colours = np.dstack([255 * TARGET, 255 * OTHER, NOTHING])
    save(tmp_path / "masks/a.png", through_jpeg(colours, quality=95, subsampling=0))
    advice = advised(review("masks", "--positive", "#ff0000", code=2))
    assert "'#00ff00', '#ff0000'" in review("masks", *advice, code=2)
    assert (review("masks", "--positive", "#ff0000", *advice) == TARGET).all()


def test_a_threshold_reads_fractions_and_spares_what_is_ignored(review, tmp_path):
    values = np.where(UNSURVEYED, 255, 0.8 * TARGET + 0.2 * OTHER).astype(np.float32)
    write_raster(tmp_path / "masks/a.tif", values[None], nodata=255)
    assert advised(review("masks", code=2)) == ["--mask-threshold", "0.5"]
    assert (review("masks", "--mask-threshold", "0.5") == TARGET).all()
    write_raster(tmp_path / "masks/a.tif", values[None])
    flags = "--mask-threshold", "0.5", "--ignore", "255"
    assert (review("masks", *flags) == TARGET).all()
    assert (review("masks", *flags, kind="ignore") == UNSURVEYED).all()


def test_a_threshold_that_would_leave_nothing_is_refused(review, tmp_path):
    save(tmp_path / "masks/a.png", 1 * TARGET)
    assert "would leave nothing" in review("masks", "--mask-threshold", "128", code=2)
    save(tmp_path / "masks/a.png", 100 * TARGET)
    assert "no pixel of masks reaches it" in review("masks", "--mask-threshold", "128", code=2)


def test_other_classes_are_no_blur_and_are_named(review, tmp_path):
    beside, thin = rectangle(28, 4, 30, 20), rectangle(0, 30, WIDTH, 31)
    save(tmp_path / "masks/a.png", 2 * TARGET + 3 * beside + 1 * thin)
    assert (review("masks", "--positive", "2") == TARGET).all()
    assert "count as background: '1', '3'" in review.err


def test_masks_on_two_scales_are_refused(counts, tmp_path):
    save(tmp_path / "masks/a1.png", 255 * TARGET)
    save(tmp_path / "masks/b1.png", 1 * OTHER)
    assert "--positive 1" in counts("masks", "--positive", "255", code=2)
    assert counts("masks", "--positive", "255", "--positive", "1") == (320, 80)


@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [("int16", -9999), ("float32", np.nan), ("uint8", 255), ("float32", float(np.finfo("float32").min))],
)
def test_tagged_nodata_is_not_scored_unless_it_is_mapped(review, tmp_path, dtype, nodata):
    values = np.where(UNSURVEYED, nodata, TARGET).astype(dtype)
    write_raster(tmp_path / "masks/a.tif", values[None], nodata=nodata)
    assert (review("masks") == TARGET).all()
    assert (review("masks", "--background", "0", kind="ignore") == UNSURVEYED).all()
    assert review("masks", "--background", "0", kind="background").sum() == 24 * WIDTH - 320
    assert (review("masks", f"--background={nodata:g}", kind="background") == UNSURVEYED).all()
    assert not review("masks", f"--background={nodata:g}", kind="ignore").any()


def test_a_tag_that_rounds_the_lowest_float_marks_it(review, tmp_path):
    values = np.where(UNSURVEYED, np.finfo("float32").min, TARGET).astype("float32")
    write_raster(tmp_path / "masks/a.tif", values[None], nodata=-3.40282e38)
    assert (review("masks") == TARGET).all()
    assert (review("masks", kind="ignore") == UNSURVEYED).all()
    assert (review("masks", "--background=-3.40282e+38", kind="background") == UNSURVEYED).all()


def test_a_nodata_of_0_stays_background(review, tmp_path):
    write_raster(tmp_path / "masks/a.tif", TARGET[None].astype(np.uint8), nodata=0)
    assert not review("masks", kind="ignore").any() and "320 target pixels" in review.out


def test_nodata_that_may_be_the_target_is_not_guessed(review, tmp_path):
    write_raster(tmp_path / "masks/a.tif", 255 * TARGET[None].astype(np.uint8), nodata=255)
    assert "--positive 255 or --ignore 255" in review("masks", code=2)
    assert (review("masks", "--positive", "255") == TARGET).all()


def test_an_untagged_negative_value_is_not_taken_for_background(review, tmp_path):
    write_raster(tmp_path / "masks/a.tif", np.where(UNSURVEYED, -1, TARGET).astype(np.int16)[None])
    advice = advised(review("masks", "--positive", "1", code=2), r"--ignore=-1")
    assert (review("masks", "--positive", "1", *advice, kind="ignore") == UNSURVEYED).all()


def test_a_mask_band_is_not_scored(review, tmp_path):
    import rasterio

    write_raster(tmp_path / "masks/a.tif", TARGET[None].astype(np.uint8))
    with rasterio.open(tmp_path / "masks/a.tif", "r+") as dataset:
        dataset.write_mask(~UNSURVEYED)
    assert (review("masks", kind="ignore") == UNSURVEYED).all()


@pytest.mark.parametrize(
    ("channels", "advice", "flags"),
    [
        ([NOTHING, NOTHING, NOTHING, 255 * TARGET], "--alpha paint", []),
        ([NOTHING, 180 * TARGET], "--alpha paint", ["--positive", "255"]),
        ([255 * TARGET] * 3 + [NOTHING], "--alpha drop", ["--positive", "255"]),
        ([1 * TARGET, 255 * ~UNSURVEYED], "--alpha ignore", []),
        ([NOTHING + 255, 255 * TARGET + 9 * OTHER], "--alpha paint --mask-threshold 128", ["--positive=255"]),
    ],
)
def test_transparency_is_refused_where_it_would_lose_paint(review, tmp_path, channels, advice, flags):
    save(tmp_path / "masks/a.png", np.dstack(channels))
    assert advice in review("masks", *flags, code=2)
    assert (review("masks", *flags, *advice.split()) == TARGET).all()
    assert review("masks", *flags, *advice.split(), kind="ignore").sum() == 8 * WIDTH * ("ignore" in advice)


def test_a_colour_on_a_clear_layer_needs_no_flag(review, tmp_path):
    save(tmp_path / "masks/a.png", np.dstack([NOTHING + 255, NOTHING, NOTHING, 128 * TARGET]))
    assert (review("masks", "--positive", "#ff0000") == TARGET).all()


def test_a_palette_that_starts_with_white_is_not_read_inside_out(review, tmp_path):
    image = Image.fromarray((~TARGET).astype(np.uint8))
    image.putpalette([255, 255, 255, 0, 0, 0])
    save(tmp_path / "masks/a.png", image)
    assert "--positive '#ffffff'" in review("masks", code=2)
    assert (review("masks", "--positive", "#ffffff") == TARGET).all()


@pytest.mark.parametrize(
    "names",
    [
        ("a1_mask.png", "a1_mask_1.png", "b1_mask.png"),
        ("a1/0.png", "a1/1.png", "b1/0.png"),
        (f"a1/masks/{'a' * 20}.png", f"a1/masks/{'b' * 20}.png", f"b1/masks/{'c' * 20}.png"),
    ],
)
def test_an_images_several_masks_are_joined(counts, tmp_path, names):
    for name, flags in zip(names, (TARGET, OTHER, OTHER), strict=True):
        save(tmp_path / "masks" / name, 255 * flags)
    assert counts("masks", "--positive", "255") == (400, 80)
    assert counts("masks", "--positive", "255", "--background", "0") == (400, 80)


@pytest.mark.parametrize(
    "names",
    [("roof/a1.png", "tree/a1.png", "tree/b1.png"), ("a1/roof_1.png", "a1/tree_1.png", "b1/tree.png")],
)
def test_masks_of_different_classes_are_told_apart_by_their_names(counts, tmp_path, names):
    for name, flags in zip(names, (TARGET, OTHER, OTHER), strict=True):
        save(tmp_path / "masks" / name, 255 * flags)
    assert "only '0', 'roof', 'tree'" in counts("masks", "--positive", "255", code=2)
    assert counts("masks", "--positive", "roof") == (320, 0)


def test_label_studios_regions_keep_their_class_and_their_annotator(counts, tmp_path):
    (tmp_path / "pairs.csv").write_text("file,id\ntask-1,a1\ntask-2,b1\n")
    save(tmp_path / "masks/task-1-annotation-5-by-1-tag-flat roof-0.png", 255 * TARGET)
    save(tmp_path / "masks/task-1-annotation-5-by-1-tag-flat roof-1.png", 255 * OTHER)
    save(tmp_path / "masks/task-2-annotation-6-by-1-tag-flat roof-0.png", 255 * OTHER)
    paired = "masks", "--match", "pairs.csv"
    assert counts(*paired, "--positive", "255") == (400, 80)
    save(tmp_path / "masks/task-2-annotation-6-by-1-tag-tree-0.png", 255 * TARGET)
    assert "'flat roof', 'tree'" in counts(*paired, "--positive", "255", code=2)
    assert counts(*paired, "--positive", "Flat roof") == (400, 80)
    save(tmp_path / "masks/task-2-annotation-7-by-2-tag-flat roof-0.png", 255 * TARGET)
    assert "--annotator" in counts(*paired, "--positive", "flat roof", code=2)
    assert counts(*paired, "--positive", "flat roof", "--annotator", "1") == (400, 80)


def test_a_mask_with_no_images_name_is_refused_and_a_table_joins_it(review, tmp_path):
    save(tmp_path / "masks/a.png", 1 * TARGET)
    save(tmp_path / "masks/a_2.png", 1 * OTHER)
    assert "masks/a_2.png: may be a further mask" in review("masks", code=2)
    (tmp_path / "pairs.csv").write_text("file,id\na_2.png,a\n")
    assert review("masks", "--match", "pairs.csv").sum() == 400
    save(tmp_path / "masks/other.png", 1 * OTHER)  # so the export is of more images than the snapshot
    assert review("masks").sum() == 320 and "such as masks/a_2.png" in review.err


def test_roboflows_augmented_masks_are_never_joined(review, tmp_path):
    save(tmp_path / f"train/a_jpg.rf.{'0' * 32}_mask.png", 1 * TARGET)
    assert review("train").sum() == 320
    save(tmp_path / f"train/a_jpg.rf.{'1' * 32}_mask.png", 1 * TARGET[::-1])
    assert "Keep one" in review("train", code=2)


@pytest.mark.parametrize(("target", "channels"), [("200", [200]), ("#800000", [128, 0, 0])])
def test_the_advised_threshold_suits_a_target_of_any_value(review, tmp_path, target, channels):
    share = TARGET + 0.75 * rectangle(28, 4, 29, 20) + 0.25 * rectangle(8, 20, 28, 21)
    save(tmp_path / "masks/a.png", np.dstack([share * channel for channel in channels]).squeeze())
    advice = advised(review("masks", "--positive", target, code=2))
    assert (review("masks", "--positive", target, *advice) == (share > 0.5)).all()


def test_a_threshold_spares_a_value_that_is_called_background(review, tmp_path):
    save(tmp_path / "masks/a.png", 255 * TARGET + 200 * OTHER)
    assert (review("masks", "--mask-threshold", "128", "--background", "200") == TARGET).all()


def test_one_masks_blank_gives_way_to_the_paint_of_another(review, tmp_path):
    for number, flags in enumerate((TARGET, OTHER)):
        save(tmp_path / f"dark/a_mask_{number}.png", 255 * ~flags)
        values = np.where(flags, 1, 255).astype(np.uint8)
        write_raster(tmp_path / f"tagged/a_mask_{number}.tif", values[None], nodata=255)
    assert (review("dark", "--positive", "0", "--background", "255") == TARGET | OTHER).all()
    assert (review("tagged", kind="ignore") == ~(TARGET | OTHER)).all()


def test_a_slip_in_the_table_loses_no_mask(review, tmp_path):
    save(tmp_path / "masks/x-1.png", 1 * TARGET)
    save(tmp_path / "masks/x-2.png", 1 * OTHER)
    (tmp_path / "pairs.csv").write_text("file,id\nx-1.png,a\nx_2.png,a\n")
    assert "lists 'x_2' for a" in review("masks", "--match", "pairs.csv", code=2)
    (tmp_path / "pairs.csv").write_text("file,id\nx-1.png,a\nx-2.png,a\n")
    assert review("masks", "--match", "pairs.csv").sum() == 400


def test_blur_that_was_enlarged_into_blocks_is_no_class(review, tmp_path):
    small = np.zeros((HEIGHT // 4, WIDTH // 4))
    small[1:6, 1:7] = 128
    small[1:6, 1] = 64
    small[1:6, 6] = 191
    small[2:5, 2:6] = 255
    grey = small.repeat(4, axis=0).repeat(4, axis=1)
    save(tmp_path / "masks/a.png", grey)
    advice = advised(review("masks", "--positive", "255", code=2))
    assert (review("masks", "--positive", "255", *advice) == (grey >= 128)).all()


def test_a_few_grey_classes_beside_the_target_are_no_blocks_of_blur(review, tmp_path):
    classes = 255 * TARGET + 64 * OTHER + 128 * UNSURVEYED + 191 * rectangle(0, 4, 8, 20)
    save(tmp_path / "masks/a.png", classes)
    assert (review("masks", "--positive", "255") == TARGET).all()


def test_a_stray_1_beside_255_is_not_taken_for_background(review, tmp_path):
    save(tmp_path / "masks/a.png", 255 * TARGET + 1 * rectangle(0, 28, 40, 30))
    assert "--positive 1, --background 1" in review("masks", "--positive", "255", code=2)
    assert review("masks", "--positive", "255", "--positive", "1").sum() == 400
    assert review("masks", "--positive", "255", "--background", "1").sum() == 320


def test_two_peoples_masks_are_not_joined(review, tmp_path):
    save(tmp_path / "masks/a_mask_1.png", 1 * TARGET)
    save(tmp_path / "masks/a_mask_2.png", 1 * rectangle(10, 4, 30, 20))
    assert "A review is one person's" in review("masks", code=2)
    (tmp_path / "pairs.csv").write_text("file,id\na_mask_1.png,a\na_mask_2.png,a\n")
    assert review("masks", "--match", "pairs.csv").sum() == 352
    save(tmp_path / "masks/a_mask_2.png", 1 * rectangle(26, 4, 36, 20))
    assert review("masks").sum() == 448


def test_a_whole_voc_export_is_refused_with_the_folder_to_name(review, tmp_path):
    save(tmp_path / "masks/SegmentationClass/a.png", 1 * TARGET + 1 * OTHER)
    save(tmp_path / "masks/SegmentationObject/a.png", 1 * TARGET + 2 * OTHER)
    assert "as SegmentationClass does, name that folder" in review("masks", code=2)
    assert review("masks/SegmentationClass").sum() == 400
