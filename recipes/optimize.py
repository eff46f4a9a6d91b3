"""The training loop of the larger networks."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from voxveil.storage import atomic

_SAVE_EVERY = 200


def optimize(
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
    parts, done = [model, *optimizers], 0
    if checkpoint.exists():
        done, states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    rng = np.random.default_rng([steps, done])
    model.train()
    history, began = [], time.monotonic()
    for step in range(done + 1, steps + 1):
        found = torch.stack(losses(rng))
        model.zero_grad()
        found.sum().backward()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate * min(step / 50, 1, 1.4 * (1 - step / steps))
            optimizer.step()
        history.append(found.tolist())
        if step % _SAVE_EVERY == 0 or step == steps:
            with atomic(checkpoint) as temporary, temporary.open("wb") as file:
                torch.save((step, [part.state_dict() for part in parts]), file)
            elapsed = time.monotonic() - began
            print(
                checkpoint.name, step, np.mean(history, 0).round(4), f"{elapsed:.0f} s", flush=True
            )
            history.clear()
    model.eval()
