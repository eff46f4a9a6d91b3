"""The mapper in PyTorch. voxveil.methods.mapper builds the same network for ONNX Runtime."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from recipes.mapper.features import WIDTH
from voxveil.methods.mapper import HEAD_BLOCKS, TRUNK_BLOCKS
from voxveil.pretrained.piper import CHANNELS

_WIDE, _NARROW = 256, 64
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


class Head(nn.Module):
    """From content to one voice's prior, two frames for one."""

    def __init__(self) -> None:
        super().__init__()
        self.enter = nn.Linear(_NARROW, _WIDE)
        self.blocks = nn.Sequential(*(Block(0) for _ in range(HEAD_BLOCKS)))
        self.norm = nn.LayerNorm(_WIDE)
        self.leave = nn.Linear(_WIDE, 4 * CHANNELS)

    def forward(self, content: Tensor) -> Tensor:
        prior = self.leave(self.norm(self.blocks(self.enter(content))))
        return prior.reshape(len(content), -1, 2 * CHANNELS)


class Mapper(nn.Module):
    def __init__(self, voices: Iterable[str]) -> None:
        super().__init__()
        self.enter = nn.Linear(WIDTH, _WIDE)
        self.blocks = nn.Sequential(*(Block(0.1) for _ in range(TRUNK_BLOCKS)))
        self.norm = nn.LayerNorm(_WIDE)
        self.speech = nn.Linear(_WIDE, 1)
        self.content = nn.Linear(_WIDE, _NARROW)
        self.heads = nn.ModuleDict({voice: Head() for voice in voices})

    def forward(self, states: Tensor, voice: str) -> tuple[Tensor, Tensor]:
        """Return the prior, and the log odds that a frame is speech."""
        x = self.norm(self.blocks(self.enter(_drop(states, 0.15 * self.training))))
        content = torch.tanh(self.content(x))
        if self.training:  # Detail that the noise drowns is not worth passing on.
            content = content + _NOISE * torch.randn_like(content)
        return self.heads[voice](content), self.speech(x)[..., 0]


def _drop(x: Tensor, share: float) -> Tensor:
    """Drop whole channels of each crop, which needs few random numbers."""
    return x * functional.dropout(torch.ones_like(x[:, :1]), share) if share else x
