"""Recognises a frame only when the drawing in it has changed."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from runtime.diagram import Diagram
from runtime.geometry import Array
from runtime.ink import extract_ink, shrink
from runtime.inputs import Page, open_page
from runtime.video.identities import Identities, moved
from runtime.video.scene import Change, Scene, compare, warp

_SCENE_SIDE = 700  # frames are halved until they are no longer than this
_STILL = 14  # grey levels that noise can change a smoothed scene by
_PATIENCE = 90  # frames after which a thing that hides no stroke is part of the scene
_SHARPER = 1.4


@dataclass(frozen=True)
class _Key:
    """The frame that was last recognised."""

    scene: Scene
    picture: Array
    diagram: Diagram


class Tracker:
    def __init__(self, recognize: Callable[[Page], Diagram]) -> None:
        self._recognize = recognize
        self._key: _Key | None = None
        self._motion = np.eye(3)
        self._seen = np.zeros(0, np.uint8)  # the last frame that was looked at, smoothed
        self._frames_in_the_way = 0

    def update(self, page: Page) -> Diagram:
        halvings = max(0, math.ceil(math.log2(max(page.width, page.height) / _SCENE_SIDE)))
        size = max(page.width >> halvings, 1), max(page.height >> halvings, 1)
        scene = Scene(shrink(page.picture(0.5**halvings), size))
        smooth = shrink(scene.picture, (max(size[0] // 2, 1), max(size[1] // 2, 1)))
        self._frames_in_the_way += self._frames_in_the_way > 0
        key = self._key
        if (
            key is None
            or smooth.shape != self._seen.shape
            or (page.width, page.height) != (key.diagram.width, key.diagram.height)
        ):
            self._start(page, scene)
        elif cv2.norm(smooth, self._seen, cv2.NORM_INF) > _STILL or self._frames_in_the_way > _PATIENCE:
            self._follow(page, scene, key)
        else:
            return self._shown.copy()
        self._seen = smooth
        return self._shown.copy()

    def _start(self, page: Page, scene: Scene) -> None:
        diagram = self._recognize(page)
        self._identities = Identities(diagram)
        self._set_key(page, scene, diagram)

    def _set_key(self, page: Page, scene: Scene, diagram: Diagram) -> None:
        self._key, self._shown = _Key(scene, page.picture(0).copy(), diagram), diagram
        self._motion, self._frames_in_the_way = np.eye(3), 0

    def _follow(self, page: Page, scene: Scene, key: _Key) -> None:
        change = compare(key.scene, scene, self._motion)
        if change.is_cut or (change.redrawn and not key.diagram.nodes):
            self._start(page, scene)
            return
        motion = _at_size(change.motion, scene, page.width, page.height)
        settled = self._frames_in_the_way > _PATIENCE and not change.hides_ink
        covered = change.hidden.any() and not settled
        if change.redrawn and covered:
            page, scene = _uncovered(page, scene, key, change)
        if change.redrawn or settled or (not covered and scene.sharpness > _SHARPER * key.scene.sharpness):
            self._set_key(page, scene, self._identities.rename(self._recognize(page), motion))
        else:
            self._motion, self._shown = change.motion, moved(key.diagram, motion)
            self._frames_in_the_way = (
                max(self._frames_in_the_way, 1) if covered and not change.hides_ink else 0
            )


def _at_size(motion: Array, scene: Scene, width: int, height: int) -> Array:
    zoom = np.diag([width / scene.picture.shape[1], height / scene.picture.shape[0], 1])
    return zoom @ motion @ np.linalg.inv(zoom)


def _uncovered(page: Page, scene: Scene, key: _Key, change: Change) -> tuple[Page, Scene]:
    """The frame with what is hidden filled in from the key. Filling in ink leaves no seam."""
    size = page.width, page.height
    ink, behind = extract_ink(page.picture(1)), cv2.resize(extract_ink(key.picture), size)
    hidden = cv2.resize(change.hidden.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    cv2.copyTo(warp(behind, _at_size(change.motion, scene, *size)), hidden, ink)
    picture = scene.picture.copy()
    cv2.copyTo(
        warp(key.scene.picture, change.motion, cv2.BORDER_REPLICATE), change.hidden.view(np.uint8), picture
    )
    return open_page(cv2.bitwise_not(ink)), Scene(picture)
