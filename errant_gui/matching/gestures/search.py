"""Nearest-neighbor search for a gesture at any position, size and start step.

Region descriptors give a shortlist and an initial placement of the query's box. A pattern search
improves each placement on a subset of the steps, and then the best placements on all of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from errant_gui.core.settings import NormalizedRect
from errant_gui.core.types import Float32Array, Float64Array, Int64Array
from errant_gui.matching.gestures.field import get_image_extent
from errant_gui.matching.gestures.kernels import (
    CELL_COUNT,
    LANE_COUNT,
    SearchSchedule,
    Template,
    align_template,
)
from errant_gui.matching.gestures.query import GestureQuery, QueryAnchor, create_clipped_box
from errant_gui.matching.gestures.regions import DESCRIPTOR_LENGTH, REGION_COUNT
from errant_gui.matching.gestures.sketch import GestureSketch
from errant_gui.matching.search import SegmentPosition
from errant_gui.matching.settings import MATCH_COUNT
from errant_gui.matching.sketch import BLOCK_RADIUS, BLOCK_STEP_COUNT

_SHORTLIST_PER_MATCH = 150
_REFINED_PER_MATCH = 12
_REFINED_SEPARATION_STEPS = 3
"""A passage can have several candidates, because steady motion has several local minima in time."""
_ROWS_PER_BUCKET = 4
"""Limit on shortlisted rows per separation interval, so that one passage cannot fill the list."""
_NULL_SAMPLE_COUNT = 100
_COARSE_STEP_COUNT = 16
_COARSE_SCHEDULE = SearchSchedule(0.1, 0.1, BLOCK_RADIUS)
_FINE_SCHEDULE = SearchSchedule(0.1, 0.02, 1)
_ROWS_PER_BATCH = 512
"""Number of rows whose descriptors, as float32, fit in the CPU's cache."""


@dataclass(frozen=True, eq=False)
class GestureHit:
    position: SegmentPosition
    distance: float
    box: NormalizedRect
    """Where the gesture lies, in fractions of the image."""
    scale: float
    """Size of the gesture relative to the query's."""


class GestureSearchResult(NamedTuple):
    hits: list[GestureHit]
    null_distances: Float32Array
    """Sorted distances from the query to random moving passages, each at its best placement."""


class GestureCorpus:
    """Searchable gesture sketches, one per shot."""

    def __init__(self, sketches: Sequence[GestureSketch]) -> None:
        self.sketches = sketches
        self._first_rows = np.cumsum([0, *(len(sketch.regions) for sketch in sketches)])
        empty_shape = 0, REGION_COUNT, DESCRIPTOR_LENGTH
        self._descriptors = np.concatenate(
            [np.zeros(empty_shape, np.int8), *(sketch.descriptors for sketch in sketches)]
        )
        self._regions = np.concatenate(
            [np.zeros((0, REGION_COUNT, 3), np.float32), *(sketch.regions for sketch in sketches)]
        )
        self._is_moving = self._descriptors[:, 0].any(axis=1)

    def _score_rows(self, anchors: Sequence[QueryAnchor]) -> Float32Array:
        """Return each anchor's best inner product with each row, shape (anchors, rows)."""
        query_descriptors = np.concatenate([anchor.descriptors for anchor in anchors])
        bounds = np.cumsum([0, *(len(anchor.descriptors) for anchor in anchors)]).tolist()
        scores = np.empty((len(anchors), len(self._descriptors) * REGION_COUNT), np.float32)
        descriptors = self._descriptors.reshape(-1, DESCRIPTOR_LENGTH)
        batch_size = _ROWS_PER_BATCH * REGION_COUNT
        for first in range(0, len(descriptors), batch_size):
            batch = slice(first, first + batch_size)
            products = query_descriptors @ descriptors[batch].astype(np.float32).T
            for index in range(len(anchors)):
                products[bounds[index] : bounds[index + 1]].max(axis=0, out=scores[index, batch])
        row_scores: Float32Array = np.maximum.reduce(
            [scores[:, region::REGION_COUNT] for region in range(REGION_COUNT)]
        )
        return row_scores

    def _list_rows(self, spans: Int64Array, step_count: int) -> tuple[Int64Array, Int64Array]:
        """Return the rows at which `step_count` steps can start in `spans`, and their spans."""
        shots, first_steps, stop_steps = spans.T
        row_counts = np.diff(self._first_rows)[shots]
        first_blocks = (first_steps + BLOCK_RADIUS) // BLOCK_STEP_COUNT
        last_blocks = (stop_steps - step_count + BLOCK_RADIUS) // BLOCK_STEP_COUNT
        counts = (np.minimum(last_blocks + 1, row_counts) - first_blocks).clip(min=0)
        counts *= stop_steps - first_steps >= step_count
        span_indices = np.repeat(np.arange(len(spans)), counts)
        row_offsets = self._first_rows[shots] + first_blocks - (np.cumsum(counts) - counts)
        return np.arange(counts.sum()) + row_offsets[span_indices], span_indices

    def _estimate_placements(
        self, query: GestureQuery, anchor: QueryAnchor, rows: Int64Array, spans: Int64Array
    ) -> Float64Array:
        """Return x, y, scale and start step (rows, 4) from each row's most similar region."""
        anchor_rows = rows + anchor.row
        products = self._descriptors[anchor_rows].astype(np.float32) @ anchor.descriptors.T
        region_indices, descriptor_indices = np.divmod(
            products.reshape(len(rows), -1).argmax(axis=1), len(anchor.descriptors)
        )
        regions = self._regions[anchor_rows, region_indices]
        query_regions = anchor.regions[descriptor_indices]
        scales = regions[:, 2:] / query_regions[:, 2:]
        centers = regions[:, :2] + scales * (query.center - query_regions[:, :2])
        starts = BLOCK_STEP_COUNT * (rows - self._first_rows[spans[:, 0]])
        starts = starts.clip(spans[:, 1], spans[:, 2] - len(query.field))
        return np.column_stack([centers, scales, starts])

    def _align_candidates(
        self,
        template: Template,
        schedule: SearchSchedule,
        spans: Int64Array,
        placements: Float64Array,
    ) -> Float32Array:
        """Improve `placements` in place, and return their distances."""
        buffer = np.zeros((len(template.values), CELL_COUNT + 2, LANE_COUNT), np.float32)
        means = np.empty(2 * CELL_COUNT, np.float32)
        step_count = int(template.steps[-1]) + 1
        distances = np.empty(len(spans), np.float32)
        for index, (shot_index, first_step, stop_step) in enumerate(spans.tolist()):
            sketch = self.sketches[shot_index]
            distances[index] = align_template(
                template,
                sketch.field.reshape(len(sketch.field), -1),
                sketch.aspect,
                (first_step, stop_step - step_count),
                schedule,
                placements[index],
                buffer,
                means,
            )
        return distances

    def find_nearest(
        self,
        query: GestureQuery,
        all_spans: Int64Array,
        match_count: int,
        min_separation: int,
    ) -> GestureSearchResult:
        """Return up to `match_count` hits in `all_spans`, nearest first.

        A span is a shot index, a first step and a stop step, and a hit lies within one span.
        Hits in one shot start at least `min_separation` steps apart.
        """
        step_count = len(query.field)
        anchors = query.select_anchors()
        rows, span_indices = self._list_rows(all_spans, step_count)
        is_moving = self._is_moving[rows + anchors[0].row]
        rows, span_indices = rows[is_moving], span_indices[is_moving]
        if not len(rows):
            return GestureSearchResult([], np.zeros(0, np.float32))
        row_scores = self._score_rows(anchors)
        scores = np.sum(
            [row_scores[index, rows + anchor.row] for index, anchor in enumerate(anchors)], axis=0
        )
        is_bucket_start = (np.diff(span_indices, prepend=-1) > 0) | (
            np.diff(rows * BLOCK_STEP_COUNT // min_separation, prepend=-1) > 0
        )
        list_length = max(match_count, MATCH_COUNT)
        shortlist = _select_shortlist(scores, is_bucket_start, _SHORTLIST_PER_MATCH * list_length)
        null_sample = np.random.default_rng(0).choice(
            len(rows), min(_NULL_SAMPLE_COUNT, len(rows)), replace=False
        )
        candidates = np.concatenate([shortlist, null_sample])
        spans = all_spans[span_indices[candidates]]
        placements = self._estimate_placements(query, anchors[0], rows[candidates], spans)
        distances = self._align_candidates(
            query.create_template(_COARSE_STEP_COUNT), _COARSE_SCHEDULE, spans, placements
        )
        null_distances = np.sort(distances[len(shortlist) :])
        best_candidates = _suppress_neighbors(
            spans[:, 0],
            placements[:, 3],
            distances,
            _REFINED_SEPARATION_STEPS,
            _REFINED_PER_MATCH * list_length,
        )
        spans, placements = spans[best_candidates], placements[best_candidates]
        distances = self._align_candidates(
            query.create_template(step_count), _FINE_SCHEDULE, spans, placements
        )
        hits = []
        for index in _suppress_neighbors(
            spans[:, 0], placements[:, 3], distances, min_separation, match_count
        ):
            shot_index = int(spans[index, 0])
            x, y, scale, start = placements[index].tolist()
            extent = np.array(get_image_extent(self.sketches[shot_index].aspect))
            box = create_clipped_box((x, y) / extent, scale * query.sides / extent)
            position = SegmentPosition(shot_index, int(start))
            hits.append(GestureHit(position, float(distances[index]), box, scale))
        return GestureSearchResult(hits, null_distances)


def _select_shortlist(
    scores: Float32Array, is_bucket_start: NDArray[np.bool_], size: int
) -> Int64Array:
    """Return the indices of the `size` highest `scores` among the best few of each bucket."""
    if len(scores) <= size:
        return np.arange(len(scores))
    bucket_starts = np.flatnonzero(is_bucket_start)
    bucket_indices = np.cumsum(is_bucket_start) - 1
    remaining_scores = scores.copy()
    for _ in range(max(_ROWS_PER_BUCKET, size // len(bucket_starts))):
        maxima = np.maximum.reduceat(remaining_scores, bucket_starts)
        remaining_scores[remaining_scores == maxima[bucket_indices]] = -np.inf
    indices = np.flatnonzero(np.isinf(remaining_scores))
    return indices[np.argsort(-scores[indices], kind="stable")[:size]]


def _suppress_neighbors(
    shots: Int64Array, starts: Float64Array, distances: Float32Array, radius: int, count: int
) -> list[int]:
    """Return the nearest `count` candidates that are `radius` steps from all nearer results."""
    remaining_distances = distances.copy()
    selected_indices: list[int] = []
    while len(selected_indices) < count and remaining_distances.min() < np.inf:
        selected_indices.append(best := int(remaining_distances.argmin()))
        remaining_distances[(shots == shots[best]) & (abs(starts - starts[best]) < radius)] = np.inf
    return selected_indices
