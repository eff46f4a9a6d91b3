"""The mapper in PyTorch. voxveil.methods.mapper builds the same network for ONNX Runtime."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from recipes.mapper.features import WIDTH
from voxveil.methods.mapper import BLOCKS, CODE
from voxveil.pretrained.piper import VOICES

_WIDE, _NARROW = 256, 63
_NOISE = 0.3


class Block(nn.Module):
    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.mix = nn.Conv1d(_WIDE, _WIDE, 7, padding=3, groups=_WIDE)
        self.norm = nn.LayerNorm(_WIDE)
        self.up = nn.Linear(_WIDE, 3 * _WIDE)
        self.down = nn.Linear(3 * _WIDE, _WIDE)
        self.dropout = dropout

    def forward(self, x: Tensor) -> Tensor:
        # As an image with its channels last, which is several times faster to train on a CPU.
        image, kernel = x.transpose(1, 2)[:, :, None], self.mix.weight[:, :, None]
        y = functional.conv2d(image, kernel, self.mix.bias, padding=(0, 3), groups=_WIDE)
        y = functional.relu(self.up(self.norm(y[:, :, 0].transpose(1, 2))))
        return x + self.down(_drop(y, self.dropout * self.training))


class Stack(nn.Module):
    def __init__(self, inputs: int, blocks: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.enter = nn.Linear(inputs, _WIDE)
        self.blocks = nn.Sequential(*(Block(dropout) for _ in range(blocks)))
        self.norm = nn.LayerNorm(_WIDE)
        self.leave = nn.Linear(_WIDE, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.leave(self.norm(self.blocks(self.enter(x))))


class Mapper(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = Stack(WIDTH, BLOCKS["trunk"], 1 + _NARROW, 0.1)
        self.head = Stack(_NARROW, BLOCKS["head"], 2 * len(VOICES) * CODE, 0)

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return codes as (crops, 10 ms frames, voices, CODE), and the log odds of speech."""
        x = self.trunk(_drop(states, 0.15 * self.training))
        content = torch.tanh(x[..., 1:])
        if self.training:  # Detail that the noise drowns is not worth passing on.
            content = content + _NOISE * torch.randn_like(content)
        return self.head(content).reshape(len(x), -1, len(VOICES), CODE), x[..., 0]


def _drop(x: Tensor, share: float) -> Tensor:
    """Drop whole channels of each crop, which needs few random numbers."""
    return x * functional.dropout(torch.ones_like(x[:, :1]), share) if share else x
