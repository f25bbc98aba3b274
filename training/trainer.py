"""The training loop: mixed precision, weight averaging, a time budget, and exact resume."""

from __future__ import annotations

import copy
import itertools
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from runtime.errors import InputError, ModelError
from training.checkpoint import read_checkpoint, save_checkpoint
from training.config import AnyConfig, changed_settings
from training.curves import save_curves
from training.losses import Tensors
from training.optimizer import learning_rate, make_optimizers
from training.setup import losses_of, prepare

_FREE_ON_RESUME = {"steps", "minutes", "workers", "save_every", "precision"}
_STEPS_PER_RECORD = 20


class Trainer:
    def __init__(self, config: AnyConfig, device: torch.device) -> None:
        self.config, self.device, self.out = config, device, Path(config.out)
        self.rank = distributed.get_rank() if distributed.is_initialized() else 0
        self.ranks = distributed.get_world_size() if distributed.is_initialized() else 1
        self.model, self.batches = prepare(config)
        self.model.to(device).train()
        self.average = copy.deepcopy(self.model).requires_grad_(False)
        self.bf16 = config.precision == "bf16" or (config.precision == "auto" and _has_bf16(device))
        dtype = torch.bfloat16 if self.bf16 else torch.float32
        self.learning = nn.ModuleList(p for name, p in self.model.parts().items() if name in config.parts)
        self.optimizers = make_optimizers(self.learning, config, dtype)
        self.step, self.seconds = 0, 0.0
        self.history: list[dict[str, float]] = []
        self._recent: dict[str, list[Tensor]] = defaultdict(list)
        if (self.out / "last.pth").exists():
            self._resume(self.out / "last.pth")

    @property
    def progress(self) -> float:
        by_time = self.seconds / (60 * self.config.minutes) if self.config.minutes else 0.0
        return max(self.step / self.config.steps, by_time)

    def run(self, stop_after: float | None = None) -> None:
        """Train to the end, or pause after `stop_after` minutes of this call."""
        batches = self._batch_stream()
        began_at, started = self.seconds, time.monotonic()
        pause_at = began_at + 60 * stop_after if stop_after else float("inf")
        bar_format = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
        with tqdm(
            total=1.0,
            initial=min(self.progress, 1),
            bar_format=bar_format,
            disable=self.rank > 0,
            mininterval=1,
        ) as bar:
            while self.progress < 1 and self.seconds < pause_at:
                self._take_step(batches)
                self.seconds = self._agreed(began_at + time.monotonic() - started)
                if self.step % _STEPS_PER_RECORD == 0:
                    bar.set_postfix(step=str(self.step), loss=self._record(), refresh=False)
                if self.step % self.config.save_every == 0:
                    self._save()
                bar.update(min(self.progress, 1) - bar.n)
        if self._recent:
            self._record()
        self._save()

    def _batch_stream(self) -> Iterator[Tensors]:
        workers = self.config.workers
        if workers is None:  # on a CPU, the cores are better spent on the network
            local_ranks = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
            workers = 0 if self.device.type == "cpu" else max(1, (os.cpu_count() or 1) // local_ranks - 1)
        first = self.step * self.config.batches_per_step
        return iter(
            DataLoader(
                self.batches,
                batch_size=None,
                sampler=((number, self.rank) for number in itertools.count(first)),
                num_workers=workers,
                multiprocessing_context="fork" if workers else None,
                pin_memory=self.device.type == "cuda",
            )
        )

    def _take_step(self, batches: Iterator[Tensors]) -> None:
        self.model.zero_grad()
        for batch in itertools.islice(batches, self.config.batches_per_step):
            on_device = {name: part.to(self.device, non_blocking=True) for name, part in batch.items()}
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
                losses = losses_of(self.model, on_device)
            if losses:  # a page may hold nothing for the parts that learn
                torch.stack(list(losses.values())).sum().backward()
            for name, loss in losses.items():
                self._recent[name].append(loss.detach())
        self._average_gradients()
        norms = [torch.nn.utils.clip_grad_norm_(p.parameters(), 10) for p in self.learning]
        if not torch.stack(norms).isfinite().all():
            raise ModelError(f"training diverged at step {self.step}: lower the learning_rate")
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate(self.config, self.step, self.progress) * group.get("scale", 1)
            optimizer.step()
        self.step += 1
        self._update_average()

    def _average_gradients(self) -> None:
        """Over batches and ranks. Pages use different heads, which DDP's hooks do not allow for."""
        parameters = list(self.learning.parameters())
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
        flat = torch.cat([g.movedim(min(1, g.ndim - 1), -1).flatten() for g in gradients])
        if self.ranks > 1:
            distributed.all_reduce(flat)
        flat /= self.ranks * self.config.batches_per_step
        for parameter, part in zip(parameters, flat.split([p.numel() for p in parameters])):
            # Every parameter is dense with its channels last, which is the order of `flat`.
            parameter.grad = part.as_strided(parameter.shape, parameter.stride())

    def _agreed(self, seconds: float) -> float:
        """Rank 0's clock, so that all ranks use one learning rate and stop at one step."""
        if self.ranks == 1:
            return seconds
        clock = torch.tensor(seconds, dtype=torch.float64, device=self.device)
        distributed.broadcast(clock, 0)
        return float(clock)

    @torch.no_grad()
    def _update_average(self) -> None:
        keep = min(self.config.average, self.step / (self.step + 20))
        for average, weight in zip(self.average.parameters(), self.model.parameters()):
            average.lerp_(weight, 1 - keep)
        for kept, statistic in zip(self.average.buffers(), self.model.buffers()):
            kept.copy_(statistic)

    def _record(self) -> float:
        means = {name: float(torch.stack(losses).mean()) for name, losses in self._recent.items()}
        self._recent.clear()
        self.history.append({"step": self.step, "total": sum(means.values()), **means})
        return self.history[-1]["total"]

    def _save(self) -> None:
        if self.rank > 0:
            return
        run_state = {
            "step": self.step,
            "seconds": self.seconds,
            "history": self.history,
            "weights": self.model.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
        }
        save_checkpoint(self.average, self.out / "last.pth", run_state)
        save_checkpoint(self.average, self.out / "model.pth")
        save_curves(self.history, self.out)

    def _resume(self, path: Path) -> None:
        card, contents = read_checkpoint(path)
        own = self.model.card
        changed = [key for key in changed_settings(own.config, card.config) if key not in _FREE_ON_RESUME]
        changed += ["classes"] * (replace(card, config=own.config, weights_id="") != own)
        if changed:
            raise InputError(
                f"{self.out}: holds a run with other settings ({', '.join(changed)}); choose another `out`"
            )
        run = contents["run"]
        self.average.load_state_dict(contents["weights"])
        self.model.load_state_dict(run["weights"])
        for optimizer, state in zip(self.optimizers, run["optimizers"]):
            optimizer.load_state_dict(state)
        self.step, self.seconds, self.history = run["step"], run["seconds"], run["history"]


def _has_bf16(device: torch.device) -> bool:
    """Only in hardware: emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())
