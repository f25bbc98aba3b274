"""A tree as the moves that build it. The decoder may only make moves that keep it a tree.

A move takes a candidate symbol, opens a script, or closes a row. Backwards, each row runs from
right to left, but an atom still comes before its own rows, so both directions share one grammar.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from runtime.formulas.tree import ARGUMENTS, ATTACHMENTS, INKLESS, MATRIX, NEXT_COLUMN, NEXT_ROW, Atom, Row
from runtime.geometry import Array

CLOSE = "}"
STRUCTURE = (CLOSE, *ATTACHMENTS, *INKLESS)  # the moves that take no candidate
ROLES = ("top", "above", "below", "inside", "cells", *ATTACHMENTS)
WHOLE = 0  # candidate 0 is the whole formula: it is never taken, and stands in where there is no symbol


class Move(NamedTuple):
    token: str
    candidate: int = WHOLE


class Place(NamedTuple):
    """Where in the tree the next move happens."""

    role: str = "top"
    owner: int = WHOLE  # the candidate that this row belongs to
    anchor: int = WHOLE  # the last one taken in this row, or else the owner
    may_open: tuple[str, ...] = ()
    outer: Place | None = None

    def after(self, move: Move) -> Place | None:
        """None once the top row is closed."""
        token = move.token
        if token == CLOSE:
            return self.outer
        if token in ATTACHMENTS and move.candidate == WHOLE:
            rest = self.may_open[self.may_open.index(token) + 1 :]
            return Place(token, self.anchor, self.anchor, (), self._replace(may_open=rest))
        anchor = move.candidate or self.anchor
        may_open = () if token in (NEXT_COLUMN, NEXT_ROW) else ATTACHMENTS[token != r"\sqrt" :]
        place = Place(self.role, self.owner, anchor, may_open, self.outer)
        for role in reversed(ARGUMENTS.get(token, ())):
            place = Place(role, anchor, anchor, (), place)
        return place

    @property
    def barred(self) -> Array:
        """Which of the `STRUCTURE` moves cannot be made here."""
        return _barred(self.role == "cells", self.may_open)


@cache
def _barred(in_matrix: bool, may_open: tuple[str, ...]) -> Array:
    allowed = (CLOSE, MATRIX, *may_open, *(INKLESS if in_matrix else ()))
    return np.array([token not in allowed for token in STRUCTURE])


def to_moves(row: Row, backwards: bool) -> Iterator[Move]:
    """The atoms' marks are their candidates."""
    for atom in reversed(row) if backwards else row:
        yield Move(atom.label, atom.mark or WHOLE)
        for role, part in atom.parts():
            if role in ATTACHMENTS:
                yield Move(role)
            yield from to_moves(part, backwards)
    yield Move(CLOSE)


def to_tree(moves: Sequence[Move], backwards: bool) -> Row:
    remaining = iter(moves)

    def read_row() -> Row:
        row: Row = []
        while (move := next(remaining)).token != CLOSE:
            if move.token in ATTACHMENTS and move.candidate == WHOLE:
                row[-1].rows[move.token] = read_row()
            else:
                rows = {role: read_row() for role in ARGUMENTS.get(move.token, ())}
                row.append(Atom(move.token, move.candidate, rows))
        return row[::-1] if backwards else row

    return read_row()
