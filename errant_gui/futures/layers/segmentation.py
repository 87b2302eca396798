"""Segment the figures of a still, from the model's mobility map and the shot's change map."""

from typing import NamedTuple

import cv2
import numpy as np

from errant_gui.core.types import BoolArray, Float32Array, ImageArray, Int64Array
from errant_gui.futures.layers import filters
from errant_gui.futures.layers.alignment import resize_to_working_size

_CERTAIN_SUPPORT = 0.7
_PROBABLE_SUPPORT = 0.25
_POSSIBLE_SUPPORT = 0.08
"""Fractions of the peak mobility that initialize the graph cut's labels."""
_PROBABLE_FIGURE = 0.35
"""The same for the network's own map, which also covers the parts of a figure that are at rest."""
_PRIOR_LEVELS = 18
_PRIOR_NOISE_LEVELS = 4
"""Range and noise of the prior's channel. Noise limits its weight against the colors'."""
_MIN_COLOR_RATIO = 0.45
"""Density of a color in a figure, relative to its surroundings, below which it is background."""
_MIN_REGION_AREA = 40
_MAX_HOLE_AREA = 60
"""Both in pixels of the working size."""
_MAX_REGION_COUNT = 16
_OUTLINE_CONTRAST_RANGE = 0.1, 0.3
"""Contrast across an outline, in standard deviations of the still, at which it becomes an edge."""


class FigureMask(NamedTuple):
    """The pixels of a still that can move, at the working size."""

    figures: BoolArray
    attachments: BoolArray
    """Outline pixels without a visible edge, where a figure continues into something static."""


def segment_figures(
    still: ImageArray,
    mobility: Float32Array,
    network_mobility: Float32Array,
    change_map: Float32Array | None,
) -> FigureMask:
    """Return the mask of the figures with high `mobility`, fitted to the edges of the RGB `still`.

    `network_mobility` is the map before the evidence of `change_map` was applied to it.
    """
    image = resize_to_working_size(still)
    support, network_support = (
        filters.resize(values / (values.max() + 1e-9), filters.get_size(image))
        for values in (mobility, network_mobility)
    )
    change = support if change_map is None else np.where(np.isnan(change_map), support, change_map)
    has_changed = change > (0 if change_map is None else 0.5)
    labels = np.full(support.shape, cv2.GC_BGD, np.uint8)
    is_figure = network_support > _PROBABLE_FIGURE
    labels[filters.dilate(is_figure | (support > _POSSIBLE_SUPPORT), 10)] = cv2.GC_PR_BGD
    labels[is_figure | (has_changed & (support > _PROBABLE_SUPPORT))] = cv2.GC_PR_FGD
    labels[filters.erode(has_changed & (support > _CERTAIN_SUPPORT), 1)] = cv2.GC_FGD
    labels[_find_background_colors(image, labels)] = cv2.GC_PR_BGD
    prior = np.sqrt(network_support) * (0.55 + 0.45 * change)
    prior = np.maximum(prior, change**2 * filters.smoothstep(support, 0, _PROBABLE_SUPPORT))
    figures = _remove_small_regions(_cut_graph(image, prior, labels), support)
    return FigureMask(figures, _find_attachments(image, figures))


def _find_background_colors(image: ImageArray, labels: ImageArray) -> BoolArray:
    """Return the pixels labeled as figure whose color is typical of the probable background."""
    is_figure = labels & 1 == 1
    bins = (image // 32).astype(np.intp) @ (64, 8, 1)
    figure_density, background_density = (
        np.bincount(bins[mask], minlength=512) / max(int(mask.sum()), 1)
        for mask in (is_figure, labels == cv2.GC_PR_BGD)
    )
    is_background = (figure_density < _MIN_COLOR_RATIO * background_density)[bins]
    return np.asarray(is_figure & (filters.blur(is_background, 1) > 0.6), bool)


def _cut_graph(image: ImageArray, prior: np.ndarray, labels: ImageArray) -> BoolArray:
    """Refine GrabCut's `labels` on three channels: luma, chroma and the `prior` of a figure."""
    x, y, width, height = cv2.boundingRect(filters.dilate(labels != cv2.GC_BGD, 4).astype(np.uint8))
    region = np.s_[y : y + height, x : x + width]
    region_labels = labels[region].copy()
    # GrabCut needs samples of both classes. Its odd labels are the foreground.
    if _MIN_REGION_AREA < (region_labels & 1).sum() < region_labels.size - _MIN_REGION_AREA:
        luma, red_chroma, blue_chroma = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb))
        chroma = cv2.addWeighted(red_chroma, 1, blue_chroma, -1, 128)
        noise = np.random.default_rng(0).normal(100, _PRIOR_NOISE_LEVELS, prior.shape)
        features = np.dstack([luma, chroma, (_PRIOR_LEVELS * prior + noise).astype(np.uint8)])
        cv2.setRNGSeed(0)  # GrabCut initializes its color models by k-means.
        background_model, figure_model = np.zeros((2, 1, 65))
        cv2.grabCut(
            features[region].copy(),
            region_labels,
            (0, 0, 0, 0),
            background_model,
            figure_model,
            2,
            cv2.GC_INIT_WITH_MASK,
        )
    mask = np.zeros(labels.shape, bool)
    mask[region] = region_labels & 1
    return filters.erode(filters.dilate(mask, 1), 1)


def _label_regions(mask: BoolArray) -> tuple[Int64Array, Int64Array]:
    """Return the label of each pixel's connected region, 0 outside `mask`, and each one's area."""
    labels = cv2.connectedComponents(mask.astype(np.uint8))[1].astype(np.int64)
    return labels, np.bincount(labels.ravel())


def _remove_small_regions(mask: BoolArray, support: Float32Array) -> BoolArray:
    """Fill small holes, and keep the regions that are large enough and have the most `support`."""
    labels, areas = _label_regions(~mask)
    mask = filters.blur(mask | (areas <= _MAX_HOLE_AREA)[labels], 1) > 0.5
    labels, areas = _label_regions(mask)
    scores = np.bincount(labels.ravel(), (support * mask).ravel())
    scores[areas < _MIN_REGION_AREA] = 0
    scores[~np.isin(np.arange(len(scores)), labels[support > _PROBABLE_SUPPORT])] = 0
    kept_labels = np.argsort(-scores)[: min(_MAX_REGION_COUNT, np.count_nonzero(scores))]
    return np.isin(labels, kept_labels)


def _find_attachments(image: ImageArray, figures: BoolArray) -> BoolArray:
    inside, outside = (filters.blur_within(image, mask, 2) for mask in (figures, ~figures))
    contrast = np.abs(inside - outside).max(2) / max(float(image.std()), 25)
    edge_strength = filters.smoothstep(contrast, *_OUTLINE_CONTRAST_RANGE)
    outline = figures & ~filters.erode(figures, 1)
    # Averaging along the outline ignores short gaps in an edge.
    return outline & (filters.blur_within(edge_strength, outline, 6) < 0.35)
