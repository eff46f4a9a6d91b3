"""The networks in PyTorch. voxveil.methods.baselines.acoustic builds the same for ONNX Runtime."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from voxveil.dsp.bands import BANDS
from voxveil.learn.bottleneck import Bottleneck
from voxveil.learn.stack import Stack
from voxveil.methods.baselines.acoustic import BLOCKS, CONTENT, EMBEDDING, WIDTH

_SPECTRAL, _PROSODY = 2 * (BANDS + 1), 6


def instance_norm(x: Tensor) -> Tensor:
    centred = x - x.mean(1, keepdim=True)
    return centred * (centred.square().mean(1, keepdim=True) + 1e-5).rsqrt()


class Content(Stack):
    def __init__(self, name: str, inputs: int) -> None:
        super().__init__(inputs, BLOCKS[name], CONTENT, 0)
        self.name, self.leave = name, Bottleneck(WIDTH, CONTENT, (-8, 2))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = self.enter(x if self.name == "dsr" else instance_norm(x))
        for block in self.blocks:
            x = block(instance_norm(x) if self.name == "dsr" else x)
        return self.leave(instance_norm(self.norm(x)))


class Speaker(Stack):
    def forward(self, x: Tensor) -> Tensor:
        pooled = self.norm(self.blocks(self.enter(x))).mean(1)
        return functional.normalize(self.leave(pooled).float())


class Decoder(Stack):
    def __init__(self) -> None:
        super().__init__(CONTENT + _PROSODY, BLOCKS["decoder"], 2 * BANDS, 0)
        self.styles = nn.ModuleList(nn.Linear(EMBEDDING, 2 * WIDTH) for _ in self.blocks)

    def forward(self, x: Tensor, speaker: Tensor) -> Tensor:
        x = self.enter(x)
        for style, block in zip(self.styles, self.blocks, strict=True):
            scale, shift = style(speaker[:, None]).chunk(2, -1)
            x = block(x * (1 + scale) + shift)
        return self.leave(self.norm(x))


class Acoustic(nn.Module):
    """`centres` serve only to train the speaker encoder as an x-vector network is trained."""

    def __init__(self, speakers: int) -> None:
        super().__init__()
        self.dsr, self.xvector = Content("dsr", _SPECTRAL), Content("xvector", 768)
        self.speaker, self.decoder = Speaker(_SPECTRAL, BLOCKS["speaker"], EMBEDDING, 0), Decoder()
        self.centres = nn.Parameter(torch.randn(speakers, EMBEDDING) / 10)
