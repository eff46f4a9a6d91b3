"""A training loop that keeps the best checkpoint, and goes on after a kill as if there was none."""

import copy
import io
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from voxveil.storage import atomic

_SAVE_EVERY = 5  # Seconds.


@dataclass(frozen=True)
class Schedule:
    """Adam's steps and rate. With `anneal` the rate falls, and only late checkpoints compete."""

    steps: int
    rate: float
    check_every: int
    anneal: bool = False
    weight_decay: float = 0

    def rate_at(self, step: int) -> float:
        """Return the learning rate."""
        done = (step + 1) / self.steps
        shape = min(done / 0.03, 1) * (1 + math.cos(math.pi * step / self.steps)) / 2
        return self.rate * (shape if self.anneal else 1)

    def checks(self, done: int) -> bool:
        """Say whether the network is validated after that many steps."""
        late = not self.anneal or done > 0.75 * self.steps
        return done == self.steps or (late and done % self.check_every == 0)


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
    merit: Callable[[], float],
    schedule: Schedule,
    *,
    seed: int,
    checkpoint: Path,
) -> float:
    """Minimize `loss(step)`. Leave the network at its highest `merit`, and return that."""
    optimizer = torch.optim.AdamW(
        network.parameters(), weight_decay=schedule.weight_decay, fused=True
    )
    state: dict[str, Any] = {"done": 0, "merit": -math.inf}
    if checkpoint.exists():
        state = torch.load(checkpoint, "cpu", weights_only=True)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
    saved = time.monotonic()
    for step in range(state["done"], schedule.steps):
        torch.default_generator.manual_seed(seed * schedule.steps + step)
        optimizer.param_groups[0]["lr"] = schedule.rate_at(step)
        network.train()
        optimizer.zero_grad()
        torch.autograd.backward(loss(step))
        optimizer.step()
        if schedule.checks(step + 1):
            network.eval()
            with torch.no_grad():
                if (found := merit()) >= state["merit"]:
                    state |= {"merit": found, "best": copy.deepcopy(network.state_dict())}
        if time.monotonic() - saved > _SAVE_EVERY:
            state |= {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
            with atomic(checkpoint) as temporary:
                temporary.write_bytes(_serialized(state | {"done": step + 1}))
            saved = time.monotonic()
    network.load_state_dict(state["best"])
    network.eval()
    return float(state["merit"])


def _serialized(state: dict[str, Any]) -> bytes:
    """Go through memory, because `torch.save` hides a full disk behind another error."""
    buffer = io.BytesIO()
    torch.save(state, buffer)
    return buffer.getvalue()
