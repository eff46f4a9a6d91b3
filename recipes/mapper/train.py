"""The training loop."""

import time
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from recipes.mapper.batches import Source, draw
from recipes.mapper.network import Mapper
from voxveil.storage import atomic

_RATE = 2e-3
_SAVE_EVERY = 400


def train(model: Mapper, sources: list[Source], steps: int, checkpoint: Path) -> None:
    """Train, going on from the checkpoint if there is one."""
    hidden = [p for p in model.parameters() if p.ndim == 2]
    others = [p for p in model.parameters() if p.ndim != 2]
    optimizers = [
        torch.optim.Muon(hidden, _RATE, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, _RATE, weight_decay=0, fused=True),
    ]
    parts, done = [model, *optimizers], 0
    if checkpoint.exists():
        done, states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    rng = np.random.default_rng([steps, done])
    model.train()
    losses, began = [], time.monotonic()
    for step in range(done + 1, steps + 1):
        states, codes, speech = draw(sources, rng)
        with torch.autocast("cpu"):
            heard, odds = model(states)
        known = ~codes[..., 0].isnan()
        # Distances, not their squares: in doubt, the nearest sound is clearer than a blend.
        squares = (heard.float() - codes.nan_to_num()).square().sum(-1)
        error = ((squares + 0.25).sqrt() * known).sum() / known.sum()
        gate = functional.binary_cross_entropy_with_logits(odds.float(), speech)
        model.zero_grad()
        (error + 0.5 * gate).backward()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = _RATE * min(step / 50, 1, 1.4 * (1 - step / steps))
            optimizer.step()
        losses.append([error.item(), gate.item()])
        if step % _SAVE_EVERY == 0 or step == steps:
            with atomic(checkpoint) as temporary, temporary.open("wb") as file:
                torch.save((step, [part.state_dict() for part in parts]), file)
            elapsed = time.monotonic() - began
            print(
                checkpoint.name, step, np.mean(losses, 0).round(4), f"{elapsed:.0f} s", flush=True
            )
            losses.clear()
    model.eval()
