"""Views made on the GPU. A frame crosses the bus once, or not at all, and only keypoints come back.

One CUDA graph finds the ink, scales it, runs the detector and picks its cells; another cuts the
refiner's crops from that ink and runs the refiner. Each thread has streams of its own, so one
frame's copies overlap another's compute.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from plugins.cuda import Workspace, wait_for_producer
from plugins.frame_plan import PLAN_SIZE, THUMBNAIL_SIDE, TOTALS, frame_fields, spread
from plugins.kernels import run_kernel
from runtime.backends.model import Model
from runtime.backends.on_device import DeviceNetwork, Downloads, Programs, recorded
from runtime.card import BOX_ANCHORS, DiagramCard
from runtime.decoding.maps import IMPOSSIBLE
from runtime.geometry import Array
from runtime.ink import CLEAN_SHARE
from runtime.inputs import Page
from runtime.timing import lap
from runtime.view import LEAST_DETAIL, View, Viewer

_DETAIL = 2.2  # pixels of ink to one of the view; up to half as many again, as the factor is whole
_INK_TO_TENSOR = 12  # the most pixels of ink for each of the tensor
_NOT_HEAT, _ANY_HEAT, _PEAKS = 0, 1, 2


def _picking(output: str, channel: int) -> int:
    """Which cells of a channel the decoder reads. Kinds and owners are read near a centre, not only on it."""
    if output in BOX_ANCHORS and channel % 5 == 0:
        return _ANY_HEAT if output == "centre" else _PEAKS
    if output == "ends" and channel % 3 == 0:
        return _PEAKS
    return _ANY_HEAT if (output, channel) == ("paths", 0) else _NOT_HEAT


class _Look:
    """The graph from a frame to the detector's picked cells, for one shape of view."""

    def __init__(self, detector: DeviceNetwork, shape: tuple[int, int]) -> None:
        self.workspace = space = Workspace()
        binding, pixels = detector.bind(((1, 1, *shape),), space), shape[0] * shape[1]
        self.tensor, self.ink = binding.inputs[0], space.allocate(_INK_TO_TENSOR * pixels)
        self._names = [name for name, (_, own) in binding.outputs.items() for _ in range(own[1])]
        self._grid = rows, columns = next(iter(binding.outputs.values()))[1][2:]
        channels = np.array(
            [
                (pointer + 4 * rows * columns * channel, _picking(name, channel))
                for name, (pointer, own) in binding.outputs.items()
                for channel in range(own[1])
            ],
            np.int64,
        )
        self._is_heat = channels[:, 1] != _NOT_HEAT
        self.plan, self.totals = (
            space.pinned((PLAN_SIZE,), np.int64),
            space.pinned((len(TOTALS) + 256,), np.int64),
        )
        # The last kernel writes straight into pinned memory, as only it knows how many cells there are.
        self._cells = space.pinned((rows * columns, 1 + len(channels)), np.float32)
        plan, totals, table = (space.allocate(array.nbytes) for array in (self.plan, self.totals, channels))
        light, picked = space.allocate(_INK_TO_TENSOR * pixels), space.allocate(4 * rows * columns)
        paper, spare = space.allocate(THUMBNAIL_SIDE**2), space.allocate(THUMBNAIL_SIDE**2)
        space.upload(table, channels)
        grid = rows, columns, len(channels)

        def run(kernel: str, *pointers: int, integers: tuple[int, ...] = ()) -> None:
            run_kernel(spread(kernel, *integers), pointers, space.stream)

        def work() -> None:
            space.upload(plan, self.plan)
            space.clear(totals, self.totals.nbytes)
            run("grey_window", plan, self.ink, light)
            run("weigh_polarity", plan, self.ink, totals)
            run("make_thumbnail", plan, self.ink, light, totals, spare)
            for mode, (source, target) in enumerate([(spare, paper), (paper, spare), (spare, paper)]):
                run("filter_thumbnail", plan, source, target, integers=(mode,))
            run("divide_by_paper", plan, self.ink, light, paper, totals)
            run("shrink_to_view", plan, self.ink, self.tensor, totals, integers=shape)
            run("stretch_contrast", self.tensor, totals, integers=(pixels,))
            binding.enqueue()
            run("pick_cells", table, picked, totals, integers=grid)
            run("gather_cells", table, picked, totals, self._cells.ctypes.data, integers=grid)
            space.download(self.totals, totals)

        self._replay = recorded(binding, space, work)  # on an empty plan, which has no pixels

    def run(self) -> dict[str, Array]:
        self._replay()
        self.workspace.wait()
        cells = self._cells[: self.totals[TOTALS.index("picked")]]
        maps = np.zeros((len(self._names), self._grid[0] * self._grid[1]), np.float32)
        maps[self._is_heat] = IMPOSSIBLE
        maps[:, cells[:, 0].astype(int)] = cells[:, 1:].T
        starts = {name: self._names.index(name) for name in dict.fromkeys(self._names)}
        return dict(zip(starts, np.split(maps.reshape(-1, *self._grid), list(starts.values())[1:])))

    def fetch(self, pointer: int, size: Array) -> Array:
        picture = np.empty(size[::-1], np.uint8)
        self.workspace.download(picture, pointer)
        self.workspace.wait()
        return picture


class _Refinement:
    """The graph from a look's ink to the refiner's or the inspector's outputs, for up to `count` crops."""

    def __init__(self, network: DeviceNetwork, count: int, side: int) -> None:
        self.workspace = space = Workspace()
        binding = network.bind(((count, 1, side, side),), space)
        self._source, self._lines = (
            space.pinned((3,), np.int64),
            space.pinned((count, 2, side + 1), np.int32),
        )
        source, lines = space.allocate(self._source.nbytes), space.allocate(self._lines.nbytes)
        means, largest = space.allocate(4 * count * side**2), space.allocate(4 * count)
        self._downloads = Downloads(binding, space)

        def work() -> None:
            space.upload(source, self._source)
            space.upload(lines, self._lines)
            space.clear(largest, 4 * count)
            run_kernel(spread("average_crops", count, side), (source, lines, means, largest), space.stream)
            run_kernel(spread("scale_crops", count, side), (means, largest, binding.inputs[0]), space.stream)
            binding.enqueue()
            self._downloads.enqueue()

        self._replay = recorded(binding, space, work)

    def run(self, ink: int, size: Array, grids: Array) -> dict[str, Array]:
        self._source[:], self._lines[: len(grids)] = (ink, *size), grids.round()
        self._replay()
        return self._downloads.first(len(grids))


class _Upload:
    def __init__(self, size: int) -> None:
        self.workspace = Workspace()
        self.pointer = self.workspace.allocate(size)


def with_viewers(model: Model) -> Model:
    """The paper's decoding reads whole maps, so its models prepare their pages on the host."""
    if isinstance(model.card, DiagramCard) and model.card.decoding == "regression":
        return replace(model, viewers=_Viewers(model.card, cast(dict[str, DeviceNetwork], model.networks)))
    return model


@dataclass
class _Viewers:
    """Lends a viewer to each thread that asks, with graphs and memory that no other is using."""

    card: DiagramCard
    networks: dict[str, DeviceNetwork]
    _idle: list[_Lane] = field(default_factory=list)

    @contextmanager
    def __call__(self, page: Page) -> Iterator[Viewer]:
        with self.networks["detector"].current():
            try:
                lane = self._idle.pop()
            except IndexError:
                lane = _Lane(self.networks)
            try:
                yield _DeviceViewer(page, self.card, lane)
            finally:
                self._idle.append(lane)


class _Lane:
    def __init__(self, networks: dict[str, DeviceNetwork]) -> None:
        self.device = networks["detector"].device
        self.looks = Programs(self.device, lambda shape: _Look(networks["detector"], shape))
        self.refinements = Programs(self.device, lambda key: _Refinement(networks[key[0]], *key[1:]))
        self.uploads = Programs(self.device, _Upload)


class _DeviceViewer(Viewer):
    def __init__(self, page: Page, card: DiagramCard, lane: _Lane) -> None:
        super().__init__(page, card)
        self._lane, self._picture = lane, np.zeros((0, 0), np.uint8)
        interface = getattr(page.frame, "__cuda_array_interface__", {})
        self._is_resident = bool(interface) and lane.device.holds(interface["data"][0])
        if self._is_resident:
            self._frame = frame_fields(interface)
            wait_for_producer(interface)

    def _choose_ink(self, region: Array, scale: float) -> tuple[Array, Array]:
        if not self._is_resident:
            self._upload(self.page.picture(LEAST_DETAIL * scale))
        size = np.array([self._frame["frame_width"], self._frame["frame_height"]])
        self._source, region = self._window(region, size)
        self._factor = max(1, round(size[0] / self.page.width / (_DETAIL * scale)))
        return region, -(-(self._source[2:] - self._source[:2]) // self._factor)

    def _upload(self, picture: Array) -> None:
        if picture is not self._picture:
            self._picture, pixels = picture, np.ascontiguousarray(picture)
            upload = self._lane.uploads[1 << (pixels.nbytes - 1).bit_length()]
            upload.workspace.upload(upload.pointer, pixels)
            upload.workspace.wait()
            self._frame = frame_fields({"data": (upload.pointer,), "shape": pixels.shape})

    def view(self, region: Array, scale: float) -> View:
        view = super().view(region, scale)
        # Only a page a few pixels thin has more ink than there is room for, and loses nothing by less.
        while view.ink_size.prod() > _INK_TO_TENSOR * view.size.prod():
            self._factor += 1
            ink_size = -(-(self._source[2:] - self._source[:2]) // self._factor)
            self._view = view = View(view.region, ink_size, view.size, view.offset, view.inner)
        return view

    def maps(self) -> dict[str, Array]:
        view = self._view
        self._look = self._lane.looks[tuple(view.size[::-1].tolist())]
        thumbnail = np.maximum(np.round(view.ink_size * min(1.0, THUMBNAIL_SIDE / view.ink_size.max())), 1)
        given = (*self._source, self._factor, *view.ink_size, *thumbnail, *view.offset, *view.inner)
        self._look.plan[:] = *self._frame.values(), *given
        lap("prepare")
        return self._look.run()

    def on_crops(self, part: str, grids: Array) -> dict[str, Array]:
        count = max(8, 1 << math.ceil(math.log2(len(grids))))
        refinement = self._lane.refinements[part, count, grids.shape[-1] - 1]
        return refinement.run(self._look.ink, self._view.ink_size, grids)

    def tensor(self) -> Array:
        return self._look.fetch(self._look.tensor, self._view.size)

    def ink(self) -> Array:
        return self._look.fetch(self._look.ink, self._view.ink_size)

    def is_clean(self) -> bool:
        return bool(self._look.totals[TOTALS.index("bare")] >= CLEAN_SHARE * self._view.ink_size.prod())
