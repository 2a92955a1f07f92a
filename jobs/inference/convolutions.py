"""Two ways to get the same float32 convolution from fewer multiplications, which is what bounds a CPU.

Both are identities, not approximations: they differ from the plain sum only in rounding.
"""

from typing import cast

import torch
from segmentation_models_pytorch.decoders.unet.decoder import UnetDecoderBlock
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

TILE, PATCH = 4, 6
WIDE = 128  # channels. With fewer, moving the data costs more than the multiplications save

# Of the usual choices, these points lose the least to rounding.
_POINTS = torch.tensor([0, 1, -1, 0.5, -2], dtype=torch.float64)


def _evaluation(terms: int) -> Tensor:
    """From a polynomial's coefficients to its values at the points, and at infinity."""
    at_infinity = functional.one_hot(torch.tensor([terms - 1]), terms)
    return torch.cat([_POINTS[:, None] ** torch.arange(terms), at_infinity])


def _is_plain_3x3(layer: nn.Module) -> bool:
    if type(layer) is not nn.Conv2d:  # a subclass may pad or scale in its own way
        return False
    shape = (layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups, layer.padding_mode)
    return shape == ((3, 3), (1, 1), (1, 1), (1, 1), 1, "zeros")


class Winograd(nn.Module):
    """A 3×3 convolution by Toom-Cook: 36 multiplications for each 4×4 tile, in place of 144."""

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        of_kernel, of_patch, of_tile = (
            _evaluation(3),
            torch.linalg.inv(_evaluation(PATCH)).T,
            _evaluation(TILE).T,
        )
        # Scaling its rows to halves makes the patch's transform exact in float32.
        scale = 1 / of_patch.abs().where(of_patch.abs() > 1e-9, torch.inf).amin(dim=1, keepdim=True)
        of_kernel, of_patch = of_kernel / scale, (of_patch * scale * 2).round() / 2
        kernels = torch.einsum("ai,bj,kcij->abck", of_kernel, of_kernel, layer.weight.double())
        self.kernels = nn.Buffer(kernels.flatten(0, 1).float().contiguous())
        self.of_patch = nn.Buffer(torch.kron(of_patch.contiguous(), of_patch.contiguous()).float())
        self.of_tile = nn.Buffer(torch.kron(of_tile.contiguous(), of_tile.contiguous()).float())
        self.bias = layer.bias

    def forward(self, image: Tensor) -> Tensor:
        count, channels, height, width = map(int, image.shape)
        rows, columns = -(-height // TILE), -(-width // TILE)
        margins = (0, 0, 1, columns * TILE - width + 1, 1, rows * TILE - height + 1)
        padded = functional.pad(image.permute(0, 2, 3, 1), margins)
        patches = padded.unfold(1, PATCH, TILE).unfold(2, PATCH, TILE).permute(4, 5, 0, 1, 2, 3)
        spread = (self.of_patch @ patches.reshape(PATCH**2, -1)).view(PATCH**2, -1, channels)
        tiles = self.of_tile @ torch.bmm(spread, self.kernels).view(PATCH**2, -1)
        joined = tiles.view(TILE, TILE, count, rows, columns, -1).permute(2, 3, 0, 4, 1, 5)
        result = joined.reshape(count, rows * TILE, columns * TILE, -1)[:, :height, :width]
        return (result if self.bias is None else result + self.bias).contiguous().permute(0, 3, 1, 2)


class MergedUpsampling(nn.Module):
    """A U-Net decoder block that never makes the doubled map.

    Doubling by nearest neighbour and then convolving by 3×3 is one transposed 4×4 convolution, which
    has four ninths of the multiplications. The skip connection gets its own share of the kernel.
    """

    def __init__(self, block: UnetDecoderBlock, channels: int) -> None:
        super().__init__()
        layer, norm, *finish = block.conv1
        if type(norm) is nn.BatchNorm2d:  # the tracer would not fold it into a transposed or a split kernel
            layer = fuse_conv_bn_eval(layer, norm)
        else:
            finish.insert(0, norm)
        own, of_skip = layer.weight[:, :channels], layer.weight[:, channels:]
        taps = torch.tensor([[0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0]], dtype=torch.float64)
        self.doubling = nn.ConvTranspose2d(channels, len(own), 4, stride=2, padding=1, bias=False)
        self.doubling.weight.data = (
            torch.einsum("ai,bj,kcij->ckab", taps, taps, own.double()).float().contiguous()
        )
        self.doubling.bias = layer.bias
        self.skip = (
            nn.Conv2d(of_skip.shape[1], len(own), 3, padding=1, bias=False) if of_skip.numel() else None
        )
        if self.skip:
            self.skip.weight.data = of_skip.contiguous()
        self.finish = nn.Sequential(*finish, block.conv2, block.attention2)

    def forward(
        self, coarse: Tensor, height: int, width: int, skip_connection: Tensor | None = None
    ) -> Tensor:
        result: Tensor = self.doubling(coarse)
        if self.skip:
            result += self.skip(skip_connection)
        return cast(Tensor, self.finish(result))


def _merge_upsampling(network: nn.Module, example: Tensor) -> None:
    """A block does not record how its input divides, or whether it doubles, so one pass observes that."""
    blocks = {block: name for name, block in network.named_modules() if type(block) is UnetDecoderBlock}
    doubled_channels = {}

    def observe(block: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if output.shape[2:] == tuple(2 * side for side in inputs[0].shape[2:]):
            doubled_channels[block] = inputs[0].shape[1]

    hooks = [block.register_forward_hook(observe) for block in blocks]
    network(example[:1])
    for hook in hooks:
        hook.remove()
    for block, name in blocks.items():
        is_simple = block.interpolation_mode == "nearest" and type(block.attention1.attention) is nn.Identity
        if block in doubled_channels and is_simple and _is_plain_3x3(block.conv1[0]):
            network.set_submodule(name, MergedUpsampling(block, doubled_channels[block]))


def save_multiplications(network: nn.Module, example: Tensor) -> None:
    """Rewrite the network in place, wherever one of the two identities applies and pays."""
    _merge_upsampling(network, example)
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.Conv2d) and _is_plain_3x3(layer) and min(layer.weight.shape[:2]) >= WIDE:
            network.set_submodule(name, Winograd(layer))
    network.eval().requires_grad_(False)
