"""Adversarial training by gradient reversal (Ganin and Lempitsky 2015)."""

from torch import Tensor, nn

_RAMP = 0.3  # The share of the training over which the reversal grows to its full strength.


def reverse_gradient(x: Tensor, alpha: float) -> Tensor:
    """Pass `x` on as it is, and multiply its gradient by -`alpha`."""
    return x.detach() - alpha * (x - x.detach())


class Adversary(nn.Module):
    """Learns to name the speaker, while whatever feeds it learns to prevent that."""

    def __init__(self, inputs: int, speakers: int, *, alpha: float, width: int = 128) -> None:
        super().__init__()
        self.alpha = alpha
        self.layers = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, speakers))

    def forward(self, x: Tensor, speakers: Tensor, done: float) -> Tensor:
        """Return the loss to add, when a share `done` of the training is over."""
        reversed_ = reverse_gradient(x, self.alpha * min(done / _RAMP, 1))
        return nn.functional.cross_entropy(self.layers(reversed_), speakers)
