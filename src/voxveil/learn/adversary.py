"""Adversarial training against a speaker classifier."""

from torch import Tensor, nn
from torch.func import functional_call

_RAMP_SHARE = 0.3  # The share of the training over which alpha grows to its full size.


class Adversary(nn.Module):
    """Learns to name the speaker, while whatever feeds it learns to leave it undecided.

    The encoder aims at equal probabilities (Tzeng et al. 2015). A reversed gradient would aim at
    wrong answers, a loss without limit that wrecks a small encoder.
    """

    def __init__(self, inputs: int, speakers: int, *, alpha: float, width: int = 128) -> None:
        super().__init__()
        self.alpha = alpha
        self.layers = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, speakers))

    def forward(self, x: Tensor, speakers: Tensor, done: float) -> Tensor:
        """Return the loss to add, when a share `done` of the training is over."""
        # Standardized, or merely shrinking the differences between speakers would fool it.
        x = (x - x.mean(0)) / (x.std(0) + 1e-4)
        frozen = {name: weight.detach() for name, weight in self.layers.named_parameters()}
        logits: Tensor = functional_call(self.layers, frozen, x)
        decided = -logits.log_softmax(1).mean()
        naming = nn.functional.cross_entropy(self.layers(x.detach()), speakers)
        return naming + self.alpha * min(done / _RAMP_SHARE, 1) * decided
