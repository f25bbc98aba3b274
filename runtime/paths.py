"""Many paths at once. Path by path, numpy spends longer on its calls than on the few points of each."""

from __future__ import annotations

import numpy as np

from runtime.geometry import Array, arc_lengths, points_along, project_onto_segments


class Paths:
    """One or more (n, 2) paths of two or more points, laid end to end."""

    def __init__(self, each: list[Array]) -> None:
        self.each, self._points = each, np.concatenate(each)
        counts = np.array([len(path) for path in each])
        self._lasts = counts.cumsum() - 1
        self._firsts = self._lasts - counts + 1
        arcs = arc_lengths(self._points)
        self._starts = arcs[self._firsts]
        self.lengths = arcs[self._lasts] - self._starts

    @property
    def ends(self) -> Array:
        """(paths, 2, 2): each one's first and last point."""
        return self._points[np.array([self._firsts, self._lasts]).T]

    @property
    def boxes(self) -> Array:
        return np.hstack([side.reduceat(self._points, self._firsts) for side in (np.minimum, np.maximum)])

    def along(self, distances: Array) -> Array:
        """The points at (paths, k) distances along each, stopping at its ends."""
        within = np.minimum(np.maximum(distances, 0), self.lengths[:, None])
        return points_along(self._points, self._starts[:, None] + within)

    def resampled(self, spacing: float) -> tuple[Array, Array]:
        """Points at most `spacing` apart on all of them, and the number of each path's first."""
        counts = (self.lengths / spacing).astype(int) + 2
        firsts, own = counts.cumsum() - counts, np.arange(len(counts)).repeat(counts)
        distances = (np.arange(len(own)) - firsts[own]) * (self.lengths / (counts - 1))[own]
        return points_along(self._points, self._starts[own] + distances), firsts

    def distances(self, points: Array) -> Array:
        """(points, paths)."""
        distances = project_onto_segments(points, self._points)[0]
        distances[:, self._lasts[:-1]] = np.inf  # the leaps from one path to the next
        return np.minimum.reduceat(distances, self._firsts, 1)
