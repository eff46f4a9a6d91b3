"""The training loop. It can keep the best weights, and go on after a kill."""

import copy
import io
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR, LRScheduler

from voxveil.storage import atomic

_CHECKPOINT_SECONDS = 5
_WARMUP_SHARE = 0.03


def cosine_adamw(network: nn.Module, rate: float, steps: int) -> LRScheduler:
    """Return AdamW with weight decay, whose rate rises briefly and then falls along a cosine."""

    def share(step: int) -> float:
        warmup = min((step + 1) / steps / _WARMUP_SHARE, 1)
        return warmup * (1 + math.cos(math.pi * step / steps)) / 2

    optimizer = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05, fused=True)
    return LambdaLR(optimizer, share)


def best_device() -> torch.device:
    """Return the GPU if there is one."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def half_precision(device: torch.device) -> torch.autocast:
    """Compute in bfloat16 where the hardware has it. Elsewhere that would be slower."""
    if device.type == "cpu":
        native = any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)
    else:
        native = device.type == "cuda" and torch.cuda.is_bf16_supported(False)
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def optimize(
    network: nn.Module,
    loss: Callable[[int], Tensor],
    schedulers: Sequence[LRScheduler],
    steps: int,
    *,
    validate: Callable[[int], float | None] = lambda done: None,
    seed: int | None = None,
    checkpoint: Path | None = None,
) -> float:
    """Minimize `loss(step)` with the schedulers' optimizers, and return the best validation score.

    `validate` is told how many steps are done, and may switch to evaluation and return a score. The
    network is left at the highest, or else at the last step. With a `seed`, random numbers depend
    on the step alone, so a run that goes on from its `checkpoint` ends as an unbroken one does.
    """
    parts: list[Any] = [network, *(scheduler.optimizer for scheduler in schedulers), *schedulers]
    state: dict[str, Any] = {"done": 0, "score": -math.inf}
    if checkpoint and checkpoint.exists():
        state = torch.load(checkpoint, "cpu", weights_only=True)
        for part, stored in zip(parts, state["parts"], strict=True):
            part.load_state_dict(stored)
    saved = time.monotonic()
    for step in range(state["done"], steps):
        if seed is not None:
            torch.default_generator.manual_seed(seed * steps + step)
        network.train().zero_grad()
        torch.autograd.backward(loss(step))
        for scheduler in schedulers:
            scheduler.optimizer.step()
            scheduler.step()
        state["done"] = done = step + 1
        if (score := validate(done)) is not None and score >= state["score"]:
            state |= {"score": score, "best": copy.deepcopy(network.state_dict())}
        if checkpoint and (done == steps or time.monotonic() - saved > _CHECKPOINT_SECONDS):
            buffer = io.BytesIO()  # `torch.save` would hide a full disk behind another error.
            torch.save(state | {"parts": [part.state_dict() for part in parts]}, buffer)
            with atomic(checkpoint) as temporary:
                temporary.write_bytes(buffer.getvalue())
            saved = time.monotonic()
    if "best" in state:
        network.load_state_dict(state["best"])
    network.eval()
    return float(state["score"])
