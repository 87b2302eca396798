"""Generator of the demo film. Each of its shots contains several distinct motions in sequence."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path

import numpy as np
lazy import cv2

from errant_gui.core.paths import get_user_data_directory
from errant_gui.core.types import Float32Array, ImageArray
lazy from errant_gui.media.writer import write_video

WIDTH = 854
HEIGHT = 480
FRAME_RATE = 24
SHOT_FRAME_COUNTS = (168, 144, 120)

RgbColor = tuple[float, float, float]


def get_demo_path() -> Path:
    return get_user_data_directory().absolute() / "Three studies in motion.mp4"


def ensure_demo_film() -> Path:
    """Return the path of the demo film, rendering the file if it does not exist."""
    path = get_demo_path()
    if not path.exists():
        shots = zip(
            (_draw_dusk_shot, _draw_marbling_shot, _draw_pendulum_shot),
            SHOT_FRAME_COUNTS,
            strict=True,
        )
        frames = chain.from_iterable(draw_shot(frame_count) for draw_shot, frame_count in shots)
        write_video(path, frames, Fraction(FRAME_RATE))
    return path


def _generate_noise(seed: int, *feature_sizes: float, width: int = WIDTH) -> Float32Array:
    """Return `(HEIGHT, width)` noise of unit variance, as texture for optical flow to track.

    `feature_sizes` are the spatial scales of the noise, in pixels.
    """
    rng = np.random.default_rng(seed)
    noise = np.zeros((HEIGHT, width), np.float32)
    for feature_size in feature_sizes:
        coarse_noise = rng.standard_normal(
            (int(HEIGHT / feature_size) + 2, int(width / feature_size) + 2), np.float32
        )
        noise += (
            cv2.resize(coarse_noise, (width, HEIGHT), interpolation=cv2.INTER_CUBIC)
            * feature_size**0.6
        )
    return np.asarray(noise / noise.std(), np.float32)


def _apply_color_gradient(values: Float32Array, *colors: RgbColor) -> Float32Array:
    stops = np.linspace(0, 1, len(colors))
    channels = [np.interp(values, stops, channel) for channel in zip(*colors, strict=True)]
    return np.stack(channels, axis=-1, dtype=np.float32)


def _to_uint8_image(values: Float32Array) -> ImageArray:
    return values.clip(0, 255).astype(np.uint8)


def _compute_easing(time: float, start: float, stop: float) -> float:
    """Return a cosine ramp that rises from 0 at time `start` to 1 at time `stop`."""
    return 0.5 - 0.5 * math.cos(math.pi * min(max((time - start) / (stop - start), 0), 1))


def _fill_polygon(image: ImageArray, vertices: object, color: RgbColor) -> None:
    """Fill a polygon of `x + iy` vertices, at 1/16-pixel precision so that it moves smoothly."""
    points = np.asarray(vertices, np.complex128)
    fixed_point_vertices = np.round(16 * np.stack([points.real, points.imag], axis=1)).astype(
        np.int32
    )
    cv2.fillPoly(image, [fixed_point_vertices], color, cv2.LINE_AA, 4)


_UNIT_CIRCLE = np.exp(2j * np.pi * np.arange(48) / 48)
_UNIT_SQUARE = np.array([0, 1, 1 + 1j, 1j])


def _draw_dusk_shot(frame_count: int) -> Iterator[ImageArray]:
    """Yield frames in which a windmill turns, lanterns rise, and then a flock of birds passes."""
    vertical_position = np.linspace(0, 1, HEIGHT, dtype=np.float32)[
        :, None
    ] + 0.045 * _generate_noise(1, 4, 14, 70)
    sky = _to_uint8_image(
        _apply_color_gradient(
            vertical_position, (16, 22, 58), (66, 58, 120), (196, 104, 110), (255, 190, 110)
        )
    )
    _fill_polygon(sky, 700 + 84j + 30 * _UNIT_CIRCLE, (255, 240, 208))
    ridge_x = np.linspace(0, WIDTH, 90)
    for ridge_y, color in ((392, (74, 44, 78)), (420, (38, 26, 54)), (450, (16, 14, 30))):
        ridge = ridge_x + 1j * (
            ridge_y + 16 * np.sin(ridge_x / 110 + ridge_y) + 5 * np.sin(ridge_x / 31)
        )
        _fill_polygon(sky, [HEIGHT * 1j, *ridge, WIDTH + HEIGHT * 1j], color)
    _fill_polygon(sky, [164 + 225j, 196 + 225j, 218 + 460j, 142 + 460j], (20, 16, 34))
    rng = np.random.default_rng(2)
    lanterns = rng.uniform(0, 1, (26, 3))
    birds = rng.normal(0, 1, (70, 3))
    for frame in range(frame_count):
        time = frame / FRAME_RATE
        image = sky.copy()
        sail_angle = 1.7 * _compute_easing(time, -0.4, 3.0) + 0.7 * _compute_easing(time, 5.6, 7.6)
        for sail, rib in np.ndindex(16, 8):
            slat = (
                26
                + 14 * rib
                + 12 * _UNIT_SQUARE.real
                + 1j * (_UNIT_SQUARE.imag * (6 + 4.4 * rib) - 2)
            )
            color = (244, 222, 190) if (rib + sail) % 3 else (150, 70, 70)
            _fill_polygon(
                image, 180 + 225j + slat * np.exp(1j * (sail_angle + sail * np.pi / 8)), color
            )
        for x, y, size in lanterns:
            rise_fraction = _compute_easing(time, 1.6 + 0.5 * x, 5.0)
            center = 440 + 330 * x + 26 * math.sin(5 * rise_fraction + 2 * y) + 1j * (330 + 130 * y)
            body = (7 + 7 * size) * (
                _UNIT_CIRCLE.real * (1 - 0.2 * _UNIT_CIRCLE.imag) + 1.3j * _UNIT_CIRCLE.imag
            )
            for body_scale, color in ((1, (240, 130, 50)), (0.6, (255, 224, 140))):
                _fill_polygon(
                    image,
                    center - 1j * rise_fraction * (170 + 60 * size) + body_scale * body,
                    color,
                )
        for x, y, phase in birds:
            bird_x = 1010 - 135 * (time - 3.4) * _compute_easing(time, 2.6, 4.4) + 62 * x
            center = bird_x + 1j * (130 + 30 * y + 58 * math.sin(bird_x / 105))
            wing = 3j * math.sin(7 * time + 3 * phase) - 3j
            _fill_polygon(
                image, center + np.array([-11 + wing, -1j, 11 + wing, 4j]), (250, 240, 232)
            )
        yield image


def _draw_marbling_shot(frame_count: int) -> Iterator[ImageArray]:
    """Yield frames in which three successive vortices distort a marbled texture."""
    veins = 0.5 + 0.5 * np.sin(3.2 * _generate_noise(3, 30, 110)) + 0.07 * _generate_noise(4, 3, 8)
    ink = _to_uint8_image(
        _apply_color_gradient(veins, (6, 24, 44), (14, 84, 112), (70, 170, 170), (240, 232, 204))
    )
    y, x = np.indices((HEIGHT // 4, WIDTH // 4), np.float32) * 4 + 1.5
    eddies = (
        (650 + 270j, -2.6, 3.4, 6.3),
        (430 + 170j, 2.2, 1.6, 4.4),
        (200 + 280j, -2.8, -0.3, 2.6),
    )
    for frame in range(frame_count):
        source = x + 1j * y
        for center, angle, start, stop in eddies:
            strength = angle * _compute_easing(frame / FRAME_RATE, start, stop)
            twist = strength * np.exp(-(np.abs((source - center) / 150) ** 2))
            source = center + (source - center) * np.exp(1j * twist)
        coarse_map = np.stack([source.real, source.imag], axis=-1, dtype=np.float32)
        source_map = cv2.resize(coarse_map, (WIDTH, HEIGHT), interpolation=cv2.INTER_LINEAR)
        warped_image = cv2.remap(
            ink, source_map[..., 0], source_map[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
        )
        yield np.asarray(warped_image, np.uint8)


def _draw_pendulum_shot(frame_count: int) -> Iterator[ImageArray]:
    """Yield frames in which three pendulums of different lengths swing and then the camera pans."""
    plaster = 0.5 + 0.16 * _generate_noise(5, 3, 9, 40, width=WIDTH + 200)
    wall = _to_uint8_image(
        _apply_color_gradient(plaster, (44, 20, 22), (120, 52, 40), (186, 112, 70))
    )
    bobs = ((190, 330, (240, 200, 90)), (480, 190, (236, 232, 220)), (740, 280, (90, 190, 190)))
    for frame in range(frame_count):
        time = frame / FRAME_RATE
        image = wall.copy()
        for x, length, color in bobs:
            direction = 1j * np.exp(80j / length * math.sin(38 * time / math.sqrt(length) + x))
            _fill_polygon(
                image,
                x + direction * (length * _UNIT_SQUARE.real + 3j * _UNIT_SQUARE.imag),
                (24, 14, 14),
            )
            for ring in range(6):
                ripple = 0.09 * (_UNIT_CIRCLE**8).real if ring > 0 else 0.0
                petals = (66 - 11 * ring) * _UNIT_CIRCLE * (1 + ripple)
                _fill_polygon(
                    image, x + direction * (length + petals), (30, 22, 34) if ring % 2 else color
                )
        pan_transform = np.array(
            [[1, 0, -150 * _compute_easing(time, 3.0, 5.4)], [0, 1, 0]], np.float32
        )
        yield np.asarray(cv2.warpAffine(image, pan_transform, (WIDTH, HEIGHT)), np.uint8)
