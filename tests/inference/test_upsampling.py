import copy

import pytest
import segmentation_models_pytorch as smp
import torch

from jobs.inference.pytorch.upsampling import MergedUpsampling, merge_upsampling


@pytest.mark.parametrize(
    ("options", "merged"),
    [
        ({}, 3),
        ({"decoder_use_norm": False}, 3),
        ({"decoder_interpolation": "bilinear"}, 0),
        ({"decoder_attention_type": "scse"}, 0),
    ],
)
@torch.no_grad()
def test_a_unet_is_rewritten_only_where_the_identity_holds(options, merged):
    torch.manual_seed(0)
    small = {"encoder_depth": 3, "decoder_channels": [32, 16, 16]}
    plain = smp.Unet("tu-mobilenetv3_small_050", encoder_weights=None, **small, **options).eval()
    image = torch.randn(2, 3, 32, 48)
    rewritten = copy.deepcopy(plain)
    merge_upsampling(rewritten, image)
    assert sum(isinstance(module, MergedUpsampling) for module in rewritten.modules()) == merged
    assert torch.allclose(rewritten(image), plain(image), atol=1e-4)
