"""Data augmentation that simulates archive film: grayscale, flicker, grain and compression."""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from errant_gui.core.types import ImageArray


def apply_film_degradation(
    frames: Sequence[ImageArray], times: Sequence[float], rng: Generator
) -> list[ImageArray]:
    """Return `frames`, which are at `times`, with random degradations. The last is the target.

    Grain and compression are not applied to the target frame, because they are unpredictable.
    """
    images = list(frames)
    if rng.random() < 0.25:
        images = [to_gray_rgb(image) for image in images]
    if rng.random() < 0.15:
        gain_change = rng.normal() * 0.04
        gains = 1 + gain_change * np.clip(times, 0, 1)
        images = [
            cast(ImageArray, cv2.convertScaleAbs(image, alpha=gain))
            for image, gain in zip(images, gains, strict=True)
        ]
    if rng.random() < 0.15:
        grain_strength = rng.uniform(1, 6)
        grain_sigma = rng.uniform(0.3, 1)
        images[:-1] = (add_grain(image, grain_strength, grain_sigma, rng) for image in images[:-1])
    if rng.random() < 0.15:
        quality = int(rng.integers(35, 90))
        images[:-1] = (_apply_jpeg_compression(image, quality) for image in images[:-1])
    return images


def to_gray_rgb(image: ImageArray) -> ImageArray:
    """Convert an RGB image to grayscale with three identical channels."""
    gray_image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return cast(ImageArray, cv2.cvtColor(gray_image, cv2.COLOR_GRAY2RGB))


def add_grain(image: ImageArray, strength: float, sigma: float, rng: Generator) -> ImageArray:
    """Add Gaussian noise, blurred by `sigma` pixels and scaled by `strength` 8-bit levels."""
    noise = rng.standard_normal(image.shape[:2], np.float32)
    grain = cv2.GaussianBlur(noise, (0, 0), sigma) * strength
    return cast(ImageArray, np.clip(image + grain[..., None] + 0.5, 0, 255).astype(np.uint8))


def _apply_jpeg_compression(image: ImageArray, quality: int) -> ImageArray:
    _, jpeg_data = cv2.imencode(".jpg", image[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, quality))
    return cast(ImageArray, cv2.imdecode(jpeg_data, cv2.IMREAD_COLOR_RGB))
