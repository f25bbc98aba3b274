"""Reads the JSON that users store: results and model cards, each with its format's version."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, TypeVar

from runtime.errors import InputError

Stored = TypeVar("Stored")


def read_versioned(
    text: str | bytes, name: str, newest: int, build: Callable[[dict[str, Any]], Stored], key: str = "version"
) -> Stored:
    """`build` gets the fields but the version. An `InputError` says that they are damaged, or too new."""
    try:
        fields = json.loads(text)
        version = fields.pop(key)
        if version <= newest:
            return build(fields)
    except KeyError as error:
        raise InputError(f"not a DrawnNet {name}: it lacks {error}") from error
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"not a DrawnNet {name}: {error}") from error
    raise InputError(
        f"{name} format {version} is newer than this DrawnNet reads ({newest}); upgrade drawnnet"
    )
