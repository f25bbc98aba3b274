"""The settings of a `Recognizer` as plain data, which commands parse and send to their workers."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

from runtime.backends.model import SHIPPED_MODEL, SHIPPED_READER, read_model_file
from runtime.recognizer import Recognizer


@dataclass(frozen=True)
class Options:
    model: Path | None = None
    device: str = "auto"
    notation: str = "auto"
    read_text: bool = True
    reader: Path | None = None

    def recognizer(self) -> Recognizer:
        return Recognizer(self.model, self.device, self.notation, self.read_text, self.reader)

    def recipe(self) -> dict[str, object]:
        """Everything that decides the results. The device does not."""

        def digest(path: Path) -> str:
            return hashlib.sha256(read_model_file(path)).hexdigest()

        reader = digest(self.reader or SHIPPED_READER) if self.read_text else None
        return {
            "model": digest(self.model or SHIPPED_MODEL),
            "notation": self.notation,
            "text setting": reader,
        }
