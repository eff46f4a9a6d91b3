"""The mapper in PyTorch. voxveil.methods.neural.mapper builds the same network for ONNX Runtime."""

import torch
from torch import Tensor, nn

from recipes.mapper.features import WIDTH
from voxveil.learn.stack import Stack, drop
from voxveil.methods.neural.mapper import BLOCKS, CAUSES, CODE
from voxveil.pretrained.piper import VOICES

_CONTENT_WIDTH = 63
_NOISE_DEVIATION = 0.3


def quality_estimator() -> Stack:
    return Stack(WIDTH, BLOCKS["doubt"], 2 + len(CAUSES), 0.1)


class Mapper(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = Stack(WIDTH, BLOCKS["trunk"], 1 + _CONTENT_WIDTH, 0.1)
        self.head = Stack(_CONTENT_WIDTH, BLOCKS["head"], 2 * len(VOICES) * CODE, 0)

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return codes as (crops, 10 ms frames, voices, CODE), and the logits of speech."""
        x = self.trunk(drop(states, 0.15) if self.training else states)
        content = torch.tanh(x[..., 1:])
        if self.training:  # Detail that the noise drowns is not worth passing on.
            content = content + _NOISE_DEVIATION * torch.randn_like(content)
        return self.head(content).reshape(len(x), -1, len(VOICES), CODE), x[..., 0]
