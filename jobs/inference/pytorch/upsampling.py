"""Merges a U-Net's upsampling into the convolution after it, which saves multiplications on a CPU.

Doubling a map by nearest neighbour and then convolving it by 3×3 is one transposed 4×4 convolution, with
four ninths of the multiplications. That is an identity, so the two differ only in rounding.
"""

import torch
from segmentation_models_pytorch.decoders.unet.decoder import UnetDecoderBlock
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

# Along one axis: which of the kernel's three taps add up to each of the transposed kernel's four.
_TAPS = torch.tensor([[0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0]], dtype=torch.float64)


class MergedUpsampling(nn.Module):
    """A U-Net decoder block that never makes the doubled map.

    The block's first kernel covers the `channels` of the doubled map, and then those of the skip
    connection. The second share stays a plain convolution.
    """

    def __init__(self, block: UnetDecoderBlock, channels: int) -> None:
        super().__init__()
        layer, norm, *after_norm = block.conv1
        if type(norm) is nn.BatchNorm2d:  # the tracer would not fold it into a transposed or a split kernel
            layer = fuse_conv_bn_eval(layer, norm)
            finish = after_norm
        else:
            finish = [norm, *after_norm]

        self.doubling = _doubling_convolution(layer.weight[:, :channels])
        self.doubling.bias = layer.bias
        self.skip = _skip_convolution(layer.weight[:, channels:])
        self.finish = nn.Sequential(*finish, block.conv2, block.attention2)

    def forward(
        self, coarse: Tensor, height: int, width: int, skip_connection: Tensor | None = None
    ) -> Tensor:
        result: Tensor = self.doubling(coarse)
        if self.skip:
            result += self.skip(skip_connection)
        finished: Tensor = self.finish(result)
        return finished


def _doubling_convolution(kernel: Tensor) -> nn.ConvTranspose2d:
    outputs, inputs = kernel.shape[:2]
    merged = torch.einsum("ai,bj,kcij->ckab", _TAPS, _TAPS, kernel.double())
    layer = nn.ConvTranspose2d(inputs, outputs, 4, stride=2, padding=1, bias=False)
    layer.weight.data = merged.float().contiguous()
    return layer


def _skip_convolution(kernel: Tensor) -> nn.Conv2d | None:
    outputs, inputs = kernel.shape[:2]
    if not inputs:
        return None
    layer = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    layer.weight.data = kernel.contiguous()
    return layer


def merge_upsampling(network: nn.Module, example: Tensor) -> None:
    """Rewrites the network in place, wherever the identity holds."""
    blocks = {}
    for name, module in network.named_modules():
        if type(module) is UnetDecoderBlock and _is_simple(module):
            blocks[module] = name

    for block, channels in _doubled_channels(network, list(blocks), example).items():
        network.set_submodule(blocks[block], MergedUpsampling(block, channels))
    network.eval().requires_grad_(False)


def _doubled_channels(network: nn.Module, blocks: list[nn.Module], example: Tensor) -> dict[nn.Module, int]:
    """A block does not record how its input divides, or whether it doubles, so one pass observes that."""
    found = {}

    def observe(block: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        _, channels, height, width = inputs[0].shape
        if output.shape[2:] == (2 * height, 2 * width):
            found[block] = channels

    hooks = [block.register_forward_hook(observe) for block in blocks]
    network(example[:1])
    for hook in hooks:
        hook.remove()
    return found


def _is_simple(block: UnetDecoderBlock) -> bool:
    has_attention = type(block.attention1.attention) is not nn.Identity
    if has_attention or block.interpolation_mode != "nearest":
        return False
    layer = block.conv1[0]
    return (
        type(layer) is nn.Conv2d  # a subclass may pad or scale in its own way
        and layer.kernel_size == (3, 3)
        and layer.stride == (1, 1)
        and layer.padding == (1, 1)
        and layer.dilation == (1, 1)
        and layer.groups == 1
        and layer.padding_mode == "zeros"
    )
