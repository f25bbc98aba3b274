"""What the writers share about text and XML."""

from __future__ import annotations

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_UNWRITABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f\x85\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def printable(text: str | None) -> str:
    """Without the control characters that XML and most parsers refuse. Line breaks stay."""
    return _UNWRITABLE.sub(" ", (text or "").replace("\r\n", "\n"))


def child(parent: Element, tag: str, text: str | None = None, /, **attributes: object) -> Element:
    """A new element. `_` in an attribute's name stands for `-`; None leaves the attribute out."""
    values = {
        name.replace("_", "-"): f"{value:g}" if isinstance(value, float) else printable(str(value))
        for name, value in attributes.items()
        if value is not None
    }
    element = ElementTree.SubElement(parent, tag, values)
    element.text = None if text is None else printable(text)
    return element


def document(root: Element) -> str:
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
