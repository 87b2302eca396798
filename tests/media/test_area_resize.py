"""The vectorized area resize must give OpenCV's pixels, on which cache keys rely."""

import cv2
import numpy as np

from errant_gui.media.area_resize import downscale_by_area


def test_downscaled_pixels_equal_opencv():
    generator = np.random.default_rng(0)
    cases = [((1080, 1920), (970, 404)), ((90, 120), (80, 60)), ((7, 5), (5, 3)), ((9, 3), (2, 1))]
    for _ in range(60):
        height, width = generator.integers(3, 200, 2).tolist()
        size = int(generator.integers(1, width + 1)), int(generator.integers(1, height + 1))
        if width % size[0] or height % size[1]:
            cases.append(((height, width), size))
    for (height, width), size in cases:
        image = generator.integers(0, 256, (height, width + 3), np.uint8)[:, 1:-2]
        expected = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        np.testing.assert_array_equal(downscale_by_area(image, size), expected)
