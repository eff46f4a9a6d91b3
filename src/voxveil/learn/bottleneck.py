"""Noisy bottlenecks: the variational one (Nelus et al. 2019), and the Laplace layer."""

import torch
from torch import Tensor, nn


class Bottleneck(nn.Module):
    """The mu and sigma layers. The second gives the logarithm of the variance, in `limits`."""

    def __init__(self, inputs: int, outputs: int, limits: tuple[float, float]) -> None:
        super().__init__()
        self.limits = limits
        self.mu, self.sigma = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return a sample, in evaluation too, and the mean and log variance that it came from."""
        mean, log_variance = self.mu(x), self.sigma(x).clamp(*self.limits)
        return mean + (log_variance / 2).exp() * torch.randn_like(mean), mean, log_variance


def divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Return the paper's bound on the information in a sample, in nats."""
    return (log_variance.exp() + mean.square() - log_variance - 1).sum(-1).mean() / 2


def scatter(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Bound what a sample says about which of these rows it came from. 0 if they are all alike."""
    overall = mean.var(0, correction=0) + log_variance.exp().mean(0)
    return (overall.log() - log_variance.mean(0)).sum() / 2


def laplace(x: Tensor, epsilon: float) -> Tensor:
    """Scale each row to an L1 norm of 1 and add Laplace noise, as `asr.laplace` does in use."""
    draws = x.new_empty((2, *x.shape)).exponential_()
    return nn.functional.normalize(x, p=1, dim=-1) + 2 / epsilon * (draws[0] - draws[1])
