"""Checkpoints: a model card and tensors, in a file that loads without running any code."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from runtime.card import Card, read_card
from runtime.errors import ModelError
from runtime.files import replacing
from training.formulas.network import MathModel
from training.network.blocks import Output
from training.network.drawnnet import DrawnNet
from training.reader.line_finder import LineModel
from training.reader.network import Reader

Networks = DrawnNet | Reader | LineModel | MathModel
_MODELS: dict[str, Callable[[Any], Networks]] = {
    "diagram": DrawnNet,
    "text": Reader,
    "lines": LineModel,
    "math": MathModel,
}
SHIPPED_CHECKPOINTS = {
    task: Path(__file__).parent / "weights" / f"{name}.pth"
    for task, name in (("diagram", "drawnnet"), ("text", "reader"), ("lines", "lines"), ("math", "math"))
}


def save_checkpoint(model: Networks, path: Path, run_state: dict[str, Any] | None = None) -> None:
    """With `run_state` the file resumes a run; without, it is a finished model in half precision."""
    weights = {
        name: tensor.cpu().half() if tensor.is_floating_point() and not run_state else tensor.cpu()
        for name, tensor in model.state_dict().items()
    }
    digest = hashlib.sha256()
    for tensor in weights.values():
        digest.update(tensor.numpy().tobytes())
    card = replace(model.card, weights_id=digest.hexdigest()[:16])
    with replacing(path) as file:
        torch.save({"card": card.to_json(), "weights": weights, "run": run_state}, file)


def read_checkpoint(path: Path) -> tuple[Card, dict[str, Any]]:
    try:
        contents = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ModelError(f"{path}: refused: not a checkpoint of tensors and plain data only") from error
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror or error}") from error
    except (RuntimeError, EOFError, KeyError, IndexError, ValueError) as error:
        raise ModelError(f"{path}: damaged, or not a checkpoint") from error
    card = contents.get("card", "") if isinstance(contents, dict) else ""
    return read_card(card, path), contents


def load_model(path: Path) -> Networks:
    """The averaged weights, in float32, ready to run."""
    card, contents = read_checkpoint(path)
    model = _MODELS[card.task](card)
    model.load_state_dict(contents["weights"])
    return model.eval()


def inherit_weights(model: Networks, parent: Networks) -> None:
    """Copy `parent` into `model`. Classes that both know keep their weights; new ones, and new parts, start fresh."""
    own, known = model.state_dict(), parent.state_dict()
    weights = {key: known.get(key, fresh) for key, fresh in own.items()}
    for name, layer in model.named_modules():
        if isinstance(layer, Output):
            old = parent.get_submodule(name)
            assert isinstance(old, Output)
            shared = [channel for channel in layer.channels if channel in old.channels]
            for key in (f"{name}.weight", f"{name}.bias"):
                inherited = weights[key][[old.channels.index(channel) for channel in shared]]
                weights[key] = own[key].clone()
                weights[key][[layer.channels.index(channel) for channel in shared]] = inherited
    model.load_state_dict(weights)
