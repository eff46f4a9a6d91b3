"""Vector quantization (van den Oord et al. 2017), with a codebook for each group of dimensions."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_DECAY = 0.95
_MIN_USAGE = 0.01  # Vectors in a batch.


class Quantizer(nn.Module):
    """Codes follow the mean of their vectors. One that is unused moves to a badly fit one."""

    book: Tensor
    use: Tensor

    def __init__(self, dimensions: int, codes: int, groups: int) -> None:
        super().__init__()
        self._fixed = 0
        self.register_buffer("book", torch.zeros(groups, codes, dimensions // groups))
        self.register_buffer("use", torch.zeros(groups, codes))

    def fix(self, rows: Tensor) -> None:
        """Make these rows the first codes, for good."""
        self._fixed = min(len(rows), self.book.shape[1])
        self.book[:, : self._fixed] = self._split(rows[: self._fixed])

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return the nearest codes to rows, with the rows' gradient, and the commitment loss."""
        with torch.no_grad():
            parts = self._split(x)
            nearest = torch.cdist(parts, self.book).argmin(2)
            chosen = self.book.take_along_dim(nearest[..., None], 1)
            if self.training:
                self._learn(parts, nearest, (parts - chosen).square().sum(2))
            quantized = chosen.transpose(0, 1).flatten(1)
        return x + (quantized - x).detach(), functional.mse_loss(x, quantized)

    def _split(self, x: Tensor) -> Tensor:
        return x.reshape(len(x), len(self.book), -1).transpose(0, 1)

    def _learn(self, parts: Tensor, nearest: Tensor, errors: Tensor) -> None:
        counts = torch.zeros_like(self.use).scatter_add_(1, nearest, torch.ones_like(errors))
        sums = torch.zeros_like(self.book).scatter_add_(
            1, nearest[..., None].expand_as(parts), parts
        )
        totals = (self.book * self.use[..., None]).lerp(sums, 1 - _DECAY)
        self.use.lerp_(counts, 1 - _DECAY)
        drawn = torch.multinomial(errors.square() + 1e-12, self.use.shape[1], replacement=True)
        unused = self.use < _MIN_USAGE
        means = totals / self.use.clamp(min=_MIN_USAGE)[..., None]
        moved = parts.take_along_dim(drawn[..., None], 1).where(unused[..., None], means)
        self.book[:, self._fixed :] = moved[:, self._fixed :]
        self.use[unused] = 10 * _MIN_USAGE
