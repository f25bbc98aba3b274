"""The pooling kernels as IPluginV3 plugins, for TensorRT 10.3 to 11."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import tensorrt as trt

from plugins.kernels import launch
from plugins.operators import ATTRIBUTES, PLUGIN_NAMESPACE, PLUGIN_VERSION, PREFIX, Pooling


def _fields(name: str, value: Any) -> Any:
    return trt.PluginFieldCollection([trt.PluginField(name, value, trt.PluginFieldType.INT32)])


class PoolingPlugin(trt.IPluginV3, trt.IPluginV3OneCore, trt.IPluginV3OneBuild, trt.IPluginV3OneRuntime):
    def __init__(self, pooling: Pooling) -> None:
        for base in PoolingPlugin.__bases__:  # pybind11 classes do not chain through super()
            base.__init__(self)  # type: ignore[misc]
        self.pooling = pooling
        self.plugin_name = pooling.op_type
        self.plugin_version = PLUGIN_VERSION
        self.plugin_namespace = PLUGIN_NAMESPACE
        self.num_outputs = 1
        self._value = np.array([pooling.value], np.int32)  # a field only points at its data

    def get_capability_interface(self, capability: Any) -> PoolingPlugin:
        return self

    def clone(self) -> PoolingPlugin:
        return PoolingPlugin(self.pooling)

    def attach_to_context(self, context: Any) -> PoolingPlugin:
        return self.clone()

    def get_fields_to_serialize(self) -> Any:
        return _fields(self.pooling.attribute, self._value)

    def get_output_data_types(self, input_types: Sequence[Any]) -> list[Any]:
        return [input_types[0]]

    def get_output_shapes(self, inputs: Sequence[Any], shape_inputs: Any, builder: Any) -> list[Any]:
        shape = trt.DimsExprs(inputs[0])
        shape[1] = builder.operation(
            trt.DimensionOperation.PROD, shape[1], builder.constant(self.pooling.growth)
        )
        return [shape]

    def supports_format_combination(self, position: int, tensors: Sequence[Any], input_count: int) -> bool:
        tensor, first = tensors[position].desc, tensors[0].desc
        has_kernel = tensor.type in (trt.DataType.FLOAT, trt.DataType.HALF)
        return bool(has_kernel and tensor.type == first.type and tensor.format == trt.TensorFormat.LINEAR)

    def configure_plugin(self, inputs: Any, outputs: Any) -> None:
        """Nothing to prepare: `enqueue` is given the shapes."""

    def on_shape_change(self, inputs: Any, outputs: Any) -> None:
        """Nothing to prepare: `enqueue` is given the shapes."""

    def set_tactic(self, tactic: int) -> None:
        """There is one kernel for each type."""

    def enqueue(
        self,
        input_descriptions: Sequence[Any],
        output_descriptions: Sequence[Any],
        inputs: Sequence[int],
        outputs: Sequence[int],
        workspace: int,
        stream: int,
    ) -> None:
        first = input_descriptions[0]
        launch(self.pooling, inputs, outputs[0], tuple(first.dims), first.type == trt.DataType.HALF, stream)


class PoolingCreator(trt.IPluginCreatorV3One):
    def __init__(self, operator: str) -> None:
        trt.IPluginCreatorV3One.__init__(self)
        self.operator = operator
        self.name = PREFIX + operator
        self.plugin_version = PLUGIN_VERSION
        self.plugin_namespace = PLUGIN_NAMESPACE
        self.field_names = _fields(ATTRIBUTES[operator], np.zeros(0, np.int32))

    def create_plugin(self, name: str, fields: Any, phase: Any) -> PoolingPlugin:
        values = {field.name: field.data for field in fields}
        return PoolingPlugin(Pooling(self.operator, int(values[ATTRIBUTES[self.operator]][0])))


@cache
def register_plugins() -> list[PoolingCreator]:
    """Call before parsing or loading. The cache keeps the creators alive, as the registry does not."""
    creators = [PoolingCreator(operator) for operator in ATTRIBUTES]
    for creator in creators:
        trt.get_plugin_registry().register_creator(creator, PLUGIN_NAMESPACE)
    return creators
