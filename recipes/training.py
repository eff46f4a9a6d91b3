"""How the larger networks are trained: with Muon, and a report now and then."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from voxveil.learn.loop import optimize

_REPORT_STEPS = 200


def train_with_muon(
    model: nn.Module,
    losses: Callable[[np.random.Generator], list[Tensor]],
    steps: int,
    checkpoint: Path,
    rate: float = 2e-3,
) -> None:
    """Minimize the sum of the losses, going on from the checkpoint if there is one."""
    hidden = [p for p in model.parameters() if p.ndim == 2]
    others = [p for p in model.parameters() if p.ndim != 2]
    optimizers = [
        torch.optim.Muon(hidden, rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0, fused=True),
    ]
    rng, history = None, []

    def share(step: int) -> float:
        return min((step + 1) / 50, 1, 1.4 * (1 - (step + 1) / steps))

    def loss(step: int) -> Tensor:
        nonlocal rng
        rng = rng or np.random.default_rng([steps, step])
        found = torch.stack(losses(rng))
        history.append(found.tolist())
        if (step + 1) % _REPORT_STEPS == 0:
            print(checkpoint.name, step + 1, np.mean(history[-_REPORT_STEPS:], 0), flush=True)
        return found.sum()

    optimize(model, loss, [LambdaLR(o, share) for o in optimizers], steps, checkpoint=checkpoint)
