"""Serve an HTTP API, and a page to try it on."""

from __future__ import annotations

import argparse
from pathlib import Path

from runtime.cli.shared import add_model_arguments, positive, recognizer_of
from runtime.errors import DeviceError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="default: this machine only")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--queue", type=positive, default=16, help="requests held at once; more get 503")
    parser.add_argument("--max-upload", type=positive, default=32, metavar="MB")
    add_model_arguments(parser)
    parser.add_argument("--math-model", type=Path, help="the same, for formulas")


def run(arguments: argparse.Namespace) -> bool:
    from runtime.formulas.recognizer import MathRecognizer  # here, so that other commands start sooner

    try:
        import uvicorn

        from runtime.server.app import create_app
    except ImportError as error:
        raise DeviceError(f"{error} (the `serve` extra of drawnnet installs it)") from error
    math = MathRecognizer(arguments.math_model, arguments.device)
    app = create_app(recognizer_of(arguments), arguments.queue, arguments.max_upload << 20, math)
    uvicorn.run(app, host=arguments.host, port=arguments.port, access_log=False)
    return False
