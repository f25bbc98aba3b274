"""A training run's settings, as read from YAML. docs/training.md explains each."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from runtime.errors import InputError
from runtime.notation import Notation

CONFIG_FOLDER = Path(__file__).parent / "configs"
Share = Annotated[float, Field(ge=0, le=1)]


def _expand_path(text: str) -> str:
    expanded = os.path.expanduser(os.path.expandvars(text))
    if expanded.startswith("$"):
        raise ValueError(f"set the environment variable that {text} names")
    return expanded


DataPath = Annotated[str, AfterValidator(_expand_path)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class NetworkConfig(Section):
    decoding: Literal["regression", "embedding"] = "regression"
    stem: Literal["patches", "cornernet"] = "patches"
    widths: tuple[PositiveInt, ...] = (64, 96, 128, 128)  # one for each level of the hourglass
    blocks: tuple[NonNegativeInt, ...] = (1, 2, 1, 1)
    skip_blocks: bool = False
    stacks: PositiveInt = 1
    batch_norm: bool = False
    pooled_width: PositiveInt = 16
    corner_width: PositiveInt = 32
    cicp: bool = True
    scp: bool = True
    scp_radius: PositiveInt = 2
    refiner_width: NonNegativeInt = 32  # 0 for no refiner
    inspector_width: PositiveInt = 16


class DataConfig(Section):
    path: DataPath = ""
    weight: PositiveFloat = 1
    name: str = ""
    credit: str = ""
    terms: str = "not stated"


class SourceConfig(DataConfig):
    format: Literal["coco", "hdbpmn", "synthetic", "redrawn", "no_diagram"] = "coco"
    images: DataPath = ""  # COCO only, where they are not in the folder named like the JSON
    notation: str = "custom"
    split: str = "train"  # hdBPMN only
    hold_out: NonNegativeInt = 0  # COCO only: this many images are left for validation
    photograph: Share = 0.3  # how often clean ink is put on paper and photographed
    flip: tuple[Share, Share] = (0.5, 0.3)  # left to right, top to bottom


class MaterialConfig(Section):
    """Real data that synthesis draws on. Without any, all is procedural."""

    strokes: SourceConfig | None = None  # FC_A, with its InkML beside the COCO file
    paper: SourceConfig | None = None  # hdBPMN
    automata: SourceConfig | None = None  # a folder of automaton layouts


class RunConfig(Section):
    """What the trainer needs, whatever it trains."""

    init: DataPath = ""  # a checkpoint to start from, or "shipped"
    out: DataPath = "runs/drawnnet"
    terms: str = ""
    sources: tuple[DataConfig, ...]
    weights: tuple[PositiveFloat, ...] = ()  # of the sources, in place of their own
    steps: PositiveInt = 2000
    minutes: PositiveFloat | None = None
    batch_size: PositiveInt = 1
    batches_per_step: PositiveInt = 4
    optimizer: Literal["muon", "adam", "relative_adam"] = "muon"
    learning_rate: PositiveFloat = 1e-3
    weight_decay: float = 0.05
    warmup_steps: NonNegativeInt = 100
    decay_share: Share = 0.6  # the last part of the run, over which the rate falls
    final_rate: Share = 0.02
    average: Share = 0.998
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    workers: NonNegativeInt | None = None
    save_every: PositiveInt = 200
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _weighs_every_source(self) -> RunConfig:
        if len(self.weights) not in (0, len(self.sources)):
            raise ValueError("`weights` needs one number for each source")
        return self

    @property
    def shares(self) -> list[float]:
        """Of the sources."""
        weights = self.weights or [source.weight for source in self.sources]
        return [weight / sum(weights) for weight in weights]


class Config(RunConfig):
    task: Literal["diagram"] = "diagram"
    sources: tuple[SourceConfig, ...] = Field(min_length=1)
    material: MaterialConfig = MaterialConfig()
    notations: tuple[Notation, ...] = ()
    network: NetworkConfig = NetworkConfig()
    parts: tuple[Literal["detector", "refiner", "inspector"], ...] = ("detector", "refiner")  # that learn
    first_look: PositiveInt = 448
    largest_side: PositiveInt = 768  # of a square with as many pixels as the largest sample
    crops_per_page: PositiveInt = 22

    @model_validator(mode="after")
    def _is_consistent(self) -> Config:
        if len(self.network.widths) < 2 or len(self.network.widths) != len(self.network.blocks):
            raise ValueError("the network needs two or more `widths`, and as many `blocks`")
        if "inspector" in self.parts and not (self.init and self.network.refiner_width):
            raise ValueError("the inspector learns from a trained refiner's doubts: give one as `init`")
        return self


class LineSourceConfig(DataConfig):
    format: Literal["hdbpmn", "imadoc", "fc_a", "symbols", "fonts"]
    hold_out: NonNegativeInt = 0  # FC_A only


class ReaderConfig(RunConfig):
    task: Literal["text", "lines"]
    sources: tuple[LineSourceConfig, ...] = Field(min_length=1)
    alphabet: str
    pretrained: DataConfig | None = None  # PP-OCRv6's small recogniser, as ONNX
    parts: tuple[Literal["reader", "lines"]] = ("reader",)


class MathNetworkConfig(Section):
    encoder: Literal["residual", "densenet"] = "residual"
    width: PositiveInt = Field(default=128, multiple_of=16)
    context_layers: PositiveInt = 2
    decoder_layers: PositiveInt = 3
    coverage: bool = True


class MathConfig(RunConfig):
    task: Literal["math"]
    sources: tuple[DataConfig, ...] = Field(min_length=1)  # folders of CROHME's or MathWriting's InkML
    network: MathNetworkConfig = MathNetworkConfig()
    recombined: Share = 0.5  # of the formulas are put together from parts of others
    pictures: Share = 0.5  # are shown without the pen's motion
    parts: tuple[Literal["encoder", "context", "decoder"], ...] = ("encoder", "context", "decoder")


AnyConfig = Config | ReaderConfig | MathConfig
_TASKS: dict[object, type[AnyConfig]] = {"text": ReaderConfig, "lines": ReaderConfig, "math": MathConfig}


def load_config(name: str, overrides: list[str]) -> AnyConfig:
    """Read a YAML file or a built-in config, then apply overrides like `network.cicp=false`."""
    try:
        fields = read_fields(name)
        for override in overrides:
            key, _, value = override.partition("=")
            change = yaml.safe_load(value)
            for part in reversed(key.split(".")):
                change = {part: change}
            fields = _merge(fields, change)
        return _TASKS.get(str(fields.get("task")), Config)(**fields)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise InputError(f"{name}: {'; '.join(problems)}") from error
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{name}: {' '.join(str(error).split())}") from error


def read_fields(name: str) -> dict[str, Any]:
    path = Path(name) if Path(name).suffix else CONFIG_FOLDER / f"{name}.yaml"
    fields = yaml.safe_load(path.read_bytes())
    if not isinstance(fields, dict):
        raise InputError(f"{name}: a config is a YAML mapping")
    base = fields.pop("extends", None)
    return _merge(read_fields(base), fields) if base else fields


def changed_settings(own: dict[str, Any], stored: dict[str, Any]) -> list[str]:
    """The keys whose values differ. A setting that is newer than a checkpoint is no difference."""

    def differ(new: Any, old: Any) -> bool:
        return (
            bool(changed_settings(new, old))
            if isinstance(new, dict) and isinstance(old, dict)
            else new != old
        )

    return [key for key in own if key in stored and differ(own[key], stored[key])]


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if nested else value
    return merged
