"""A control-flow graph as nested `if` and `while`, or as a state loop where it has no such form."""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import dataclass

from runtime.semantics.flow import reachable

_DEEPEST = 18  # Python allows 20 nested loops
_JUMPS = ("return", "break", "continue")


@dataclass
class Block:
    """Lines, then a jump: to `then` if there is no condition or it holds, else to `otherwise`."""

    lines: list[str]
    condition: str | None = None
    then: str | None = None  # None stops the program
    otherwise: str | None = None

    @property
    def targets(self) -> list[str]:
        return [target for target in (self.then, self.otherwise) if target is not None]


@dataclass
class _If:
    condition: str
    then: list[_Statement]
    otherwise: list[_Statement]


@dataclass
class _While:
    body: list[_Statement]


_Statement = str | _If | _While


@dataclass(frozen=True)
class _Loop:
    head: str
    exit: str | None


class _Unstructured(Exception):
    pass


def write_blocks(blocks: dict[str, Block], start: str) -> list[str]:
    """The body of a function, as indented lines."""
    try:
        statements = _Structurer(blocks, start).sequence(start, None, None, 0)
    except _Unstructured:
        statements = _state_loop(blocks, start)
    return _render(_without_last(statements, "return"))


class _Structurer:
    """Emits each block once. Control falls through only at `stop`, so a result is always faithful."""

    def __init__(self, blocks: dict[str, Block], start: str) -> None:
        self._blocks, self._emitted = blocks, set[str]()
        self._order = _reverse_postorder(blocks, start)
        self._before = defaultdict(list)
        for name in self._order:
            for target in blocks[name].targets:
                self._before[target].append(name)

    def sequence(
        self, name: str | None, stop: str | None, loop: _Loop | None, depth: int, entering: bool = False
    ) -> list[_Statement]:
        statements: list[_Statement] = []
        while name is not None:
            if name == stop:
                return statements
            if loop and not entering and name in (loop.head, loop.exit):
                return [*statements, "continue" if name == loop.head else "break"]
            block = self._blocks[name]
            if depth > _DEEPEST or (name in self._emitted and block.targets):
                raise _Unstructured
            if not entering and (inner := self._loop_at(name)):
                statements.append(_While(self.sequence(name, None, inner, depth + 1, entering=True)))
                name = inner.exit
                continue
            entering = False
            self._emitted.add(name)
            statements += block.lines
            if block.condition is None:
                name = block.then
                continue
            join = self._join(name, stop, loop)
            then, otherwise = (self.sequence(b, join, loop, depth + 1) for b in (block.then, block.otherwise))
            statements.append(_If(block.condition, then, otherwise))
            if join is None:
                return statements
            name = join
        return [*statements, "return"]

    def _loop_at(self, head: str) -> _Loop | None:
        returning = [name for name in self._before[head] if self._order[name] >= self._order[head]]
        if not returning:
            return None
        body = reachable(returning, lambda name: () if name == head else self._before[name]) | {head}
        members = sorted(body, key=self._order.__getitem__)
        exits = [target for name in members for target in self._blocks[name].targets if target not in body]
        return _Loop(head, self._meeting(exits, set()) or exits[0] if exits else None)

    def _join(self, name: str, stop: str | None, loop: _Loop | None) -> str | None:
        """The first block that both branches reach without leaving the loop."""
        fence = {loop.head, loop.exit} if loop else set()
        targets = self._blocks[name].targets
        meeting = self._meeting(targets, {*fence, stop}) if len(targets) == 2 else None
        return stop if meeting is None or meeting in fence else meeting

    def _meeting(self, starts: list[str], fence: set[str | None]) -> str | None:
        def onwards(name: str) -> list[str]:
            targets = [] if name in fence else self._blocks[name].targets
            return [target for target in targets if self._order[target] > self._order[name]]

        common = set.intersection(*(reachable([start], onwards) for start in starts))
        return min(common, key=self._order.__getitem__, default=None)


def _reverse_postorder(blocks: dict[str, Block], start: str) -> dict[str, int]:
    finished, seen, stack = [], {start}, [start]
    while stack:
        unseen = [target for target in blocks[stack[-1]].targets if target not in seen]
        if unseen:
            seen.add(unseen[-1])
            stack.append(unseen[-1])
        else:
            finished.append(stack.pop())
    return {name: position for position, name in enumerate(reversed(finished))}


def _state_loop(blocks: dict[str, Block], start: str) -> list[_Statement]:
    cases: list[_Statement] = []
    for name in _reverse_postorder(blocks, start):
        block = blocks[name]
        choice = f" if {block.condition} else {block.otherwise!r}" if block.condition else ""
        cases.append(_If(f"step == {name!r}", [*block.lines, f"step = {block.then!r}{choice}"], []))
    return [f"step = {start!r}", _While([_If("step is not None", [], ["break"]), *cases])]


def _without_last(statements: list[_Statement], jump: str) -> list[_Statement]:
    """Drop a final `return` or `continue`, which would happen anyway."""
    last = statements[-1] if statements else None
    if isinstance(last, _If):
        last = _If(last.condition, _without_last(last.then, jump), _without_last(last.otherwise, jump))
        return [*statements[:-1], last]
    return statements[:-1] if last == jump else statements


def _negated(condition: str) -> str:
    return ast.unparse(ast.UnaryOp(ast.Not(), ast.parse(condition, mode="eval").body))


def _render(statements: list[_Statement]) -> list[str]:
    lines = []
    for statement in statements:
        if isinstance(statement, _While):
            lines += _render_loop(_without_last(statement.body, "continue"))
        elif isinstance(statement, _If):
            lines += _render_choice(statement)
        else:
            lines.append(statement)
    return lines


def indented(lines: list[str]) -> list[str]:
    is_empty = all(line.startswith("#") for line in lines)
    return [f"    {line}" for line in [*lines, *["pass"] * is_empty]]


def _render_loop(body: list[_Statement]) -> list[str]:
    first = body[0] if body else None
    if isinstance(first, _If) and first.otherwise == ["break"]:
        return [f"while {first.condition}:", *indented(_render([*first.then, *body[1:]]))]
    if isinstance(first, _If) and first.then == ["break"]:
        return [f"while {_negated(first.condition)}:", *indented(_render([*first.otherwise, *body[1:]]))]
    return ["while True:", *indented(_render(body))]


def _render_choice(choice: _If) -> list[str]:
    condition, then, otherwise = choice.condition, choice.then, choice.otherwise
    if otherwise and (not then or (len(otherwise) == 1 and otherwise[0] in _JUMPS)):
        condition, then, otherwise = _negated(condition), otherwise, then
    lines, rest = [f"if {condition}:", *indented(_render(then))], _render(otherwise)
    if not rest or (then and then[-1] in _JUMPS):
        return lines + rest
    return [*lines, "else:", *indented(rest)]
