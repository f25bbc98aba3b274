"""An evaluation's results: the figures, and a page that shows every failure."""

from __future__ import annotations

import base64
from collections import Counter
from dataclasses import dataclass
from html import escape

import numpy as np

from runtime.diagram import Diagram
from runtime.inputs import open_page
from runtime.overlay import Overlay
from training.average_precision import Found, Precisions, describe
from training.data.drawing import LabelledPage
from training.metrics import Comparison

_SCORE_LEVELS = (0.0, 0.6, 0.7, 0.8, 0.9, 1.01)
_MISSED, _INVENTED = (0, 0, 220), (200, 0, 200)


@dataclass(frozen=True)
class Outcome:
    page: LabelledPage
    diagram: Diagram
    comparison: Comparison

    @property
    def is_right(self) -> bool:
        return not self.comparison.mistakes


def _share(part: int, whole: int) -> str:
    return f"{100 * part / whole:5.1f}% ({part}/{whole})" if whole else "    -"


def _rate(outcomes: list[Outcome]) -> str:
    return _share(sum(outcome.is_right for outcome in outcomes), len(outcomes))


def summarise(outcomes: list[Outcome], measure: str) -> str:
    lines = [f"{measure}: {_rate(outcomes)}"]
    notations = sorted({outcome.page.notation for outcome in outcomes})
    if len(notations) > 1:
        lines += [f"  {n}: {_rate([o for o in outcomes if o.page.notation == n])}" for n in notations]
    true, found, right = (
        sum((getattr(o.comparison, name) for o in outcomes), Counter[tuple[str, str]]())
        for name in ("true", "found", "right")
    )
    for role in ("node", "edge"):
        hits, *totals = (sum(n for key, n in c.items() if key[0] == role) for c in (right, true, found))
        lines.append(f"{role} F1: {200 * hits / max(sum(totals), 1):.1f}")
    lines += ["", f"{'class':20}{'precision':22}recall"]
    for key in sorted(true | found):
        lines.append(f"{key[1]:20}{_share(right[key], found[key]):22}{_share(right[key], true[key])}")
    causes = Counter(mistake.cause for outcome in outcomes for mistake in outcome.comparison.mistakes)
    lines += ["", "mistakes", *(f"{count:6} {cause}" for cause, count in causes.most_common())]
    lines += ["", "right, by the diagram's lowest score"]
    for low, high in zip(_SCORE_LEVELS, _SCORE_LEVELS[1:]):
        within = [outcome for outcome in outcomes if low <= outcome.diagram.score < high]
        lines.append(f"  {low:.1f} to {high:.1f}  {_rate(within)}")
    if measure == "diagram rate":  # the other measures' labels lack texts or boxes
        lines += ["", describe(_precisions(outcomes))]
    return "\n".join(lines)


def _precisions(outcomes: list[Outcome]) -> Precisions:
    precisions = Precisions()
    for outcome in outcomes:
        found = [
            Found(getattr(item, "kind", "text"), np.array(item.box), item.score)
            for item in outcome.diagram.items
        ]
        precisions.add([(symbol.kind, symbol.box) for symbol in outcome.page.symbols], found)
    return precisions


def draw_failure(outcome: Outcome) -> Overlay:
    overlay = Overlay(open_page(outcome.page.file), 1000).draw(outcome.diagram)
    for mistake in outcome.comparison.mistakes:
        overlay.box(np.asarray(mistake.box), _MISSED if mistake.in_truth else _INVENTED, mistake.cause)
    return overlay


def failure_page(outcomes: list[Outcome], title: str, summary: str) -> str:
    figures = []
    for outcome in outcomes:
        if not outcome.is_right:
            picture = base64.b64encode(draw_failure(outcome).encode(".jpg")).decode()
            causes = ", ".join(sorted({mistake.cause for mistake in outcome.comparison.mistakes}))
            figures.append(
                f'<figure><img alt="" src="data:image/jpeg;base64,{picture}">'
                f"<figcaption>{escape(outcome.page.file.name)}: {causes}</figcaption></figure>"
            )
    legend = "<p>Red: a true symbol that was not found exactly. Magenta: one that is not there.</p>"
    return "\n".join([text_page(title, summary), legend, *figures])


def text_page(title: str, text: str) -> str:
    return (
        f'<!doctype html><meta charset="utf-8"><title>{escape(title)}</title>'
        "<style>body{font-family:sans-serif}figure{display:inline-block;vertical-align:top}"
        "img{max-width:44vw;max-height:85vh;border:1px solid #ccc}</style>"
        f"<h1>{escape(title)}</h1><pre>{escape(text)}</pre>"
    )
