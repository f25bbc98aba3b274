"""ONNX to a strongly typed TensorRT engine: the precision is whatever the ONNX graph says."""

from __future__ import annotations

import hashlib
import logging
import os
from pathlib import Path
from typing import Any

import tensorrt as trt

from runtime.backends.model import card_in_onnx, inputs_of, read_model_file
from runtime.errors import ModelError
from runtime.files import replacing


class _Logger(trt.ILogger):
    """TensorRT's own logger prints to standard output, where the results go."""

    def __init__(self) -> None:
        trt.ILogger.__init__(self)

    def log(self, severity: Any, message: str) -> None:
        if int(severity) <= int(trt.ILogger.ERROR):
            logging.getLogger("drawnnet").error("TensorRT: %s", message)


LOGGER = _Logger()


def build_engine(onnx: Path) -> bytes:
    """A plain engine, as `trtexec` reads it. Its name is the model card."""
    contents = read_model_file(onnx)
    card = card_in_onnx(contents, onnx)
    if b"plugin_namespace" in contents:
        from plugins.tensorrt_plugins import register_plugins

        register_plugins()
    builder = trt.Builder(LOGGER)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, LOGGER)
    if not parser.parse(contents):
        raise ModelError(f"{onnx}: TensorRT cannot parse it: {parser.get_error(0)}")
    network.name = card.to_json()
    profile = builder.create_optimization_profile()
    for name, given in inputs_of(onnx, card).items():
        profile.set_shape(name, given.shape("least"), given.shape("usual"), given.shape("most"))
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise ModelError(f"{onnx}: TensorRT could not build an engine; its log above says why")
    return bytes(engine)


def cached_engine(onnx: Path, gpu_name: str, rebuild: bool = False) -> bytes:
    """An engine fits one TensorRT version and one GPU model; the ONNX file's hash covers the rest."""
    key = hashlib.sha256(read_model_file(onnx) + f"{trt.__version__} {gpu_name}".encode()).hexdigest()
    file = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "drawnnet", f"{key[:32]}.engine")
    if file.exists() and not rebuild:
        return file.read_bytes()
    log = logging.getLogger("drawnnet")
    log.warning("building a TensorRT engine for %s, once; this can take minutes", onnx.name)
    engine = build_engine(onnx)
    try:
        with replacing(file) as stream:
            stream.write(engine)
    except OSError as error:
        log.warning("cannot keep the engine in %s: %s", file.parent, error.strerror)
    return engine
