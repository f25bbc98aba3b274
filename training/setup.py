"""From a config to what a run needs: the model with its card, the batches, and the losses."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import Dataset

from runtime.card import Card, Credit, DiagramCard, LinesCard, ReaderCard
from runtime.errors import InputError
from runtime.notation import Notation
from training.checkpoint import SHIPPED_CHECKPOINTS, Networks, inherit_weights, load_model
from training.config import (
    AnyConfig,
    Config,
    DataConfig,
    MathConfig,
    ReaderConfig,
    RunConfig,
    changed_settings,
)
from training.data.batches import Batches
from training.data.sources import FileSource, notations_of
from training.formulas.batches import FormulaBatches
from training.formulas.losses import formula_losses
from training.formulas.network import MathModel, math_card
from training.losses import Tensors, inspector_losses, refiner_losses, regression_losses
from training.network.backbone import STEM_STRIDES
from training.network.drawnnet import DrawnNet
from training.paper.losses import embedding_losses
from training.reader.batches import LineBatches, reading_losses
from training.reader.blocks import BlockBatches
from training.reader.line_finder import LineModel, line_losses
from training.reader.network import Reader
from training.reader.pretrained import load_pretrained


def prepare(config: AnyConfig) -> tuple[Networks, Dataset[Tensors]]:
    parent = _parent(config)
    parent_card = parent.card if parent else None
    torch.manual_seed(config.seed)
    model: Networks
    batches: Dataset[Tensors]
    if isinstance(config, ReaderConfig):
        provenance = _provenance(config, (config.pretrained, *config.sources), parent_card)
        if config.task == "lines":
            model, batches = LineModel(LinesCard(**provenance)), BlockBatches(config)
        else:
            model, batches = Reader(ReaderCard(alphabet=config.alphabet, **provenance)), LineBatches(config)
            if config.pretrained and not parent:
                load_pretrained(model, Path(config.pretrained.path))
    elif isinstance(config, MathConfig):
        batches = FormulaBatches(config)
        model = MathModel(math_card(config, batches.labels, _provenance(config, config.sources, parent_card)))
    else:
        files = {i: FileSource(s) for i, s in enumerate(config.sources) if s.format in ("coco", "hdbpmn")}
        notations = notations_of(config, [page for source in files.values() for page in source.pages])
        model = DrawnNet(make_card(config, notations, parent_card))
        batches = Batches(config, model.card, files, parent.refiner if isinstance(parent, DrawnNet) else None)
    if parent:
        inherit_weights(model, parent)
    return model, batches


def losses_of(model: Networks, batch: Tensors) -> Tensors:
    """Call it under autocast: the networks' outputs are float32 all the same."""
    if isinstance(model, MathModel):
        return formula_losses(model, batch)
    outputs = {name: part(batch[name].float()) for name, part in model.parts().items() if name in batch}
    with torch.autocast(next(model.parameters()).device.type, enabled=False):
        if isinstance(model, Reader):
            return reading_losses(outputs["reader"], batch)
        if isinstance(model, LineModel):
            return line_losses(outputs["lines"], batch)
        losses: Tensors = {}
        if "detector" in outputs:
            of_detector = embedding_losses if model.card.decoding == "embedding" else regression_losses
            losses |= of_detector(outputs["detector"], batch)
        if "refiner" in outputs:
            losses |= refiner_losses(outputs["refiner"], batch["sides"], model.card)
        return losses | inspector_losses(outputs["inspector"], batch) if "inspector" in outputs else losses


def make_card(config: Config, notations: tuple[Notation, ...], parent: Card | None = None) -> DiagramCard:
    network, stride = config.network, STEM_STRIDES[config.network.stem]
    # An inspector that knows nothing of the new symbols would overrule the refiner that has learnt them.
    keeps_inspector = parent is not None and "inspector" in parent.inputs and "refiner" not in config.parts
    return DiagramCard(
        notations=notations,
        decoding=network.decoding,
        stride=stride,
        size_multiple=stride * 2 ** (len(network.widths) - 1),
        first_look=config.first_look,
        has_refiner=network.refiner_width > 0,
        has_inspector="inspector" in config.parts or keeps_inspector,
        **_provenance(config, (*config.sources, *dict(config.material).values()), parent),
    )


def _parent(config: AnyConfig) -> Networks | None:
    if not config.init:
        return None
    parent = load_model(SHIPPED_CHECKPOINTS[config.task] if config.init == "shipped" else Path(config.init))
    if "network" in changed_settings(config.model_dump(mode="json"), parent.card.config):
        raise InputError(f"{config.init}: was trained with another `network` than this config's")
    return parent


def _provenance(config: RunConfig, data: Iterable[DataConfig | None], parent: Card | None) -> dict[str, Any]:
    """A fine-tuned model inherits its parent's training data, and with that its terms."""
    credits = [Credit(d.name or Path(d.path).stem, d.credit, d.terms) for d in data if d and d.path]
    terms = parent.terms if parent else ""
    return {
        "config": _without_folders(config.model_dump(mode="json", exclude={"out"})),
        "training_data": tuple(dict.fromkeys([*(parent.training_data if parent else ()), *credits])),
        "terms": terms if config.terms in terms else f"{terms} {config.terms}".strip(),
    }


def _without_folders(value: Any, key: str = "") -> Any:
    """A model gets shared; the folders of the machine that trained it should not be."""
    if isinstance(value, dict):
        return {name: _without_folders(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_without_folders(item) for item in value]
    return Path(value).name if key in ("path", "images", "init") else value
