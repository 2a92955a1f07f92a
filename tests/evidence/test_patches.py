"""An image is known by its patches wherever another program cut it."""

import numpy as np
import pytest

from jobs.formats.patches import patch_digests
from tests.support.studies import noise


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
@pytest.mark.parametrize(("top", "left"), [(5, 7), (1, 0), (13, 22)])
def test_a_cut_at_any_offset_shares_a_patch_and_another_image_none(top, left, dtype):
    pixels = noise((128, 128, 3)).astype(dtype)
    pixels[:, 100:] = 0
    whole = set(patch_digests(pixels, (0, 0)))
    assert whole & set(patch_digests(pixels[top:, left:], (0, 0)))
    assert not whole & set(patch_digests(noise((128, 128, 3), 1).astype(dtype), (0, 0)))


def test_a_crop_smaller_than_a_patch_has_none():
    assert patch_digests(noise((15, 40, 3)), (0, 0)) == []
