from dataclasses import replace

import numpy as np
import pytest

from errant_gui.corpus.film_bands import DIRECTION_BANDS, FilmBands, FilmMetric
from errant_gui.project.shared_dictionary.series import compute_film_series


def test_direction_bands_are_shares_independent_of_speed(project):
    series = compute_film_series(project, project.films[1])
    ways = np.zeros_like(series.ways)
    right_left_down_up = np.array([[0.4], [0.3], [0.2], [0.1]])
    ways[:, :30] = right_left_down_up * 1e-4
    ways[:, 30:60] = right_left_down_up
    bin_edges = np.arange(91.0)
    boundaries, colors = FilmBands(replace(series, ways=ways)).compute_bands(
        FilmMetric.DIRECTION, bin_edges, max_speed=1.0, solo=None
    )
    heights_by_color = dict(zip(colors, np.diff(boundaries, axis=0), strict=True))
    expected_shares = {"right": 0.4, "left": 0.3, "down": 0.2, "up": 0.1}
    for band in DIRECTION_BANDS:
        share = expected_shares[band.name]
        heights = heights_by_color[band.color][[15, 45, 75]]
        assert heights == pytest.approx([share, share, 0], abs=1e-4)
