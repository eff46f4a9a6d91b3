"""A light network for sequences. `Graph.stack` builds the same for ONNX Runtime."""

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH = 256


class Block(nn.Module):
    """A convolution of each channel and two linear layers, added to the input."""

    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.mix = nn.Conv1d(WIDTH, WIDTH, 7, padding=3, groups=WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.up = nn.Linear(WIDTH, 3 * WIDTH)
        self.down = nn.Linear(3 * WIDTH, WIDTH)
        self.dropout = dropout

    def forward(self, x: Tensor) -> Tensor:
        """Take and return (batch, frames, channels)."""
        # As an image with its channels last, which is several times faster to train on a CPU.
        image, kernel = x.transpose(1, 2)[:, :, None], self.mix.weight[:, :, None]
        y = functional.conv2d(image, kernel, self.mix.bias, padding=(0, 3), groups=WIDTH)
        y = functional.relu(self.up(self.norm(y[:, :, 0].transpose(1, 2))))
        change: Tensor = self.down(drop(y, self.dropout) if self.training else y)
        return x + change


class Stack(nn.Module):
    """Blocks between two linear layers."""

    def __init__(self, inputs: int, blocks: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.enter = nn.Linear(inputs, WIDTH)
        self.blocks = nn.Sequential(*(Block(dropout) for _ in range(blocks)))
        self.norm = nn.LayerNorm(WIDTH)
        self.leave = nn.Linear(WIDTH, outputs)

    def forward(self, x: Tensor) -> Tensor:
        """Take and return (batch, frames, channels)."""
        output: Tensor = self.leave(self.norm(self.blocks(self.enter(x))))
        return output


def drop(x: Tensor, share: float) -> Tensor:
    """Drop whole channels of each crop, which needs few random numbers."""
    return x * functional.dropout(torch.ones_like(x[:, :1]), share) if share else x
