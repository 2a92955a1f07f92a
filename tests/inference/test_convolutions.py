import copy

import pytest
import segmentation_models_pytorch as smp
import torch
from hypothesis import given
from hypothesis import strategies as st

from jobs.inference.convolutions import MergedUpsampling, Winograd, save_multiplications


@given(st.integers(1, 3), st.integers(1, 13), st.integers(1, 13), st.booleans())
@torch.no_grad()
def test_winograd_is_the_plain_convolution_at_any_size(count, height, width, bias):
    torch.manual_seed(height * width)
    layer, image = torch.nn.Conv2d(5, 3, 3, padding=1, bias=bias), torch.randn(count, 5, height, width)
    assert torch.allclose(Winograd(layer)(image), layer(image), atol=2e-5)


@pytest.mark.parametrize(
    ("options", "merged"),
    [
        ({}, 5),
        ({"decoder_use_norm": False}, 5),
        ({"decoder_interpolation": "bilinear"}, 0),
        ({"decoder_attention_type": "scse"}, 0),
    ],
)
@torch.no_grad()
def test_a_unet_is_rewritten_only_where_the_identity_holds(options, merged):
    torch.manual_seed(0)
    plain, image = smp.Unet("resnet18", encoder_weights=None, **options).eval(), torch.randn(2, 3, 64, 96)
    save_multiplications(rewritten := copy.deepcopy(plain), image)
    assert sum(isinstance(module, MergedUpsampling) for module in rewritten.modules()) == merged
    assert any(isinstance(module, Winograd) for module in rewritten.modules())
    assert torch.allclose(rewritten(image), plain(image), atol=1e-4)
