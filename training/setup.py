"""From a config to what a run needs: the model with its card, and the batches."""

from __future__ import annotations

from pathlib import Path

import torch

from runtime.card import Credit, ModelCard
from runtime.errors import InputError
from runtime.notation import Notation
from training.checkpoint import SHIPPED_CHECKPOINT, inherit_weights, load_model
from training.config import Config, NetworkConfig
from training.data.batches import Batches
from training.data.sources import FileSource, notations_of
from training.network.backbone import STEM_STRIDES
from training.network.drawnnet import DrawnNet


def prepare(config: Config) -> tuple[DrawnNet, Batches]:
    files = {
        i: FileSource(source)
        for i, source in enumerate(config.sources)
        if source.format in ("coco", "hdbpmn")
    }
    notations = notations_of(config, [page for source in files.values() for page in source.pages])
    parent = None
    if config.init:
        parent = load_model(SHIPPED_CHECKPOINT if config.init == "shipped" else Path(config.init))
        if NetworkConfig(**parent.card.config["network"]) != config.network:
            raise InputError(f"{config.init}: was trained with another `network` than this config's")
    torch.manual_seed(config.seed)
    model = DrawnNet(make_card(config, notations, parent.card if parent else None))
    if parent:
        inherit_weights(model, parent)
    return model, Batches(config, model.card, files)


def make_card(config: Config, notations: tuple[Notation, ...], parent: ModelCard | None) -> ModelCard:
    """A fine-tuned model inherits its parent's training data, and with that its terms."""
    real = [s for s in (*config.sources, *dict(config.material).values()) if s and s.path]
    credits = [Credit(s.name or Path(s.path).stem, s.credit, s.terms) for s in real]
    terms = [parent.terms if parent else "", config.terms]
    network, stride = config.network, STEM_STRIDES[config.network.stem]
    return ModelCard(
        notations=notations,
        decoding=network.decoding,
        stride=stride,
        size_multiple=stride * 2 ** (len(network.widths) - 1),
        first_look=config.first_look,
        has_refiner=network.refiner_width > 0,
        config=_without_local_paths(config),
        training_data=tuple(dict.fromkeys([*(parent.training_data if parent else ()), *credits])),
        terms=" ".join(dict.fromkeys(filter(None, terms))),
    )


def _without_local_paths(config: Config) -> dict[str, object]:
    """A model gets shared; the folders of the machine that trained it should not be."""
    fields = config.model_dump(mode="json", exclude={"out"})
    fields["init"] = Path(config.init).name
    for source in filter(None, (*fields["sources"], *fields["material"].values())):
        source["path"], source["images"] = Path(source["path"]).name, Path(source["images"]).name
    return fields
