"""Synthetic sprites with known motion. Real footage lacks fast limbs, subtitles and labels."""

import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from errant_gui.core.types import Float32Array, Float64Array, ImageArray, Size

_FONTS = cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX
_MAX_BLEND = 0.98


@dataclass(frozen=True)
class MovingSprite:
    """A moving image: `pixels` is premultiplied RGBA (h, w, 4), with `pivot` at `position`.

    Time is 0 at the first input frame and 1 at the second. The velocities are the means over that
    interval. Angles are in degrees. `pivot` is relative to the center of `pixels`. With a
    `parent`, the position and angle are relative to the parent's pixels.
    """

    pixels: Float32Array
    position: Float64Array
    velocity: Float64Array = field(default_factory=lambda: np.zeros(2))
    angle: float = 0
    angular_velocity: float = 0
    log_scale_rate: float = 0
    exposure_time: float = 0
    acceleration: Float64Array = field(default_factory=lambda: np.zeros(2))
    angular_acceleration: float = 0
    pivot: tuple[float, float] = (0, 0)
    parent: MovingSprite | None = None

    def get_transform(self, time: float) -> Float64Array:
        """Return the matrix (3, 3) from sprite pixels to frame pixels at `time`."""
        x = self.pixels.shape[1] // 2 + self.pivot[0]
        y = self.pixels.shape[0] // 2 + self.pivot[1]
        bend = time * (time - 1) / 2
        angle = self.angle + self.angular_velocity * time + self.angular_acceleration * bend
        transform = np.eye(3)
        scale = float(np.exp(self.log_scale_rate * time))
        transform[:2] = cv2.getRotationMatrix2D((x, y), angle, scale)
        transform[:2, 2] += self.position + self.velocity * time + self.acceleration * bend - (x, y)
        return self.parent.get_transform(time) @ transform if self.parent else transform

    def draw_onto(self, canvas: Float32Array, time: float) -> None:
        """Composite the sprite at `time`, with motion blur, over the RGB `canvas`."""
        sample_times = np.unique(time + self.exposure_time * np.linspace(-0.5, 0.5, 4))
        transforms = np.stack([self.get_transform(sample_time)[:2] for sample_time in sample_times])
        height, width = self.pixels.shape[:2]
        corners = transforms @ [[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]]
        (left, top), (right, bottom) = np.clip(
            [corners.min((0, 2)) - 2, corners.max((0, 2)) + 2], 0, canvas.shape[1::-1]
        ).astype(int)
        region = canvas[top:bottom, left:right]
        if not region.size:
            return
        transforms[..., 2] -= left, top
        samples = [
            cv2.warpAffine(self.pixels, transform, region.shape[1::-1], flags=cv2.INTER_CUBIC)
            for transform in transforms
        ]
        rendered = cast(Float32Array, sum(samples) / len(samples))
        region *= cv2.cvtColor(1 - rendered[..., 3], cv2.COLOR_GRAY2RGB)
        region += cv2.cvtColor(rendered, cv2.COLOR_RGBA2RGB)


def create_figure_sprites(
    texture_image: ImageArray, size: Size, rng: Generator
) -> list[MovingSprite]:
    """Return a ball, or a trunk with jointed limbs, textured with `texture_image`."""
    is_ball = rng.random() < 0.3
    thickness = int(np.exp(rng.uniform(*np.log((10, 50) if is_ball else (20, 90)))))
    length = 0 if is_ball else int(thickness * rng.uniform(0.5, 2))
    speed = rng.choice([7, 14, 28, 45] if is_ball else [1, 3, 7, 20])
    trunk = MovingSprite(
        _create_capsule(texture_image, length, thickness, rng),
        position=rng.uniform(0.15, 0.85, 2) * size,
        velocity=rng.normal(size=2) * speed,
        angle=rng.uniform(0, 360),
        angular_velocity=rng.normal() * rng.choice([1, 4, 10]),
        log_scale_rate=rng.normal() * 0.02,
        exposure_time=float(rng.choice([0, 0.1, 0.25])),
        acceleration=rng.normal(size=2) * speed * rng.choice([0, 0.15, 0.4]),
    )
    sprites = [trunk]
    for _ in range(0 if is_ball else rng.integers(1, 4)):
        limb = list(_iter_limb_segments(trunk, thickness, texture_image, rng))
        sprites = sprites + limb if rng.random() < 0.7 else limb + sprites
    return sprites


def _iter_limb_segments(
    trunk: MovingSprite, trunk_thickness: int, texture_image: ImageArray, rng: Generator
) -> Iterator[MovingSprite]:
    """Yield two segments: one hinged on `trunk`, and one hinged on the end of that."""
    parent = trunk
    joint = rng.uniform(0.15, 0.85, 2) * trunk.pixels.shape[1::-1]
    thickness = max(int(trunk_thickness * rng.uniform(0.2, 0.5)), 6)
    angular_speed = rng.choice([3, 8, 18])
    for angle_range in (180, 110):
        length = int(thickness * rng.uniform(2, 4))
        parent = MovingSprite(
            _create_capsule(texture_image, length, thickness, rng),
            position=joint,
            angle=rng.uniform(-angle_range, angle_range),
            angular_velocity=rng.normal() * angular_speed,
            exposure_time=trunk.exposure_time,
            angular_acceleration=rng.normal() * angular_speed * 0.3,
            pivot=(-length / 2, 0),
            parent=parent,
        )
        yield parent
        joint = np.array(parent.pixels.shape[1::-1]) // 2 + (length / 2, 0)


def _create_capsule(
    texture_image: ImageArray, length: int, thickness: int, rng: Generator
) -> Float32Array:
    """Return a horizontal line with round ends, as premultiplied RGBA."""
    mask = np.zeros((thickness + 10, length + thickness + 10), np.uint8)
    radius = len(mask) // 2
    cv2.line(mask, (radius, radius), (radius + length, radius), (255,), thickness, cv2.LINE_AA)
    alpha = cv2.GaussianBlur(mask / np.float32(255), (0, 0), rng.uniform(0.4, 1.2))[..., None]
    height, width = mask.shape
    y, x = rng.integers(np.maximum(np.subtract(texture_image.shape[:2], mask.shape), 1))
    patch = cv2.resize(texture_image[y : y + height, x : x + width], (width, height))
    tint_amount = 0.8 * rng.random()
    tint = rng.uniform(20, 235) + rng.uniform(-40, 40, 3)
    colors = np.clip(patch * (1 - tint_amount) + tint * tint_amount, 0, 255)
    return np.dstack([colors * alpha, alpha]).astype(np.float32)


def create_title_sprite(size: Size, rng: Generator) -> MovingSprite:
    """Return a static line of random text."""
    text = "".join(rng.choice(list(string.ascii_letters + " " * 10), rng.integers(8, 40)))
    font = int(rng.choice(_FONTS))
    scale = rng.uniform(0.5, 1.6)
    text_mask = np.zeros((64, size[0]), np.uint8)
    origin = (int(rng.integers(size[0] // 3)), 46)
    thickness = int(rng.integers(1, 4))
    cv2.putText(text_mask, text, origin, font, scale, (255,), thickness, cv2.LINE_AA)
    outline_size = int(rng.choice([1, 3, 5]))
    alpha = cv2.dilate(text_mask, np.ones((outline_size, outline_size), np.uint8))
    color_options = [(1, 1, 1), (0.9, 0.9, 0.9), (1, 0.9, 0.2), rng.uniform(size=3)]
    color = color_options[rng.integers(4)]
    pixels = np.dstack([text_mask[..., None] * np.asarray(color), alpha / 255]).astype(np.float32)
    return MovingSprite(pixels, np.array([size[0] // 2, rng.integers(20, size[1] - 20)], float))


def create_background_sprite(image: ImageArray, size: Size, rng: Generator) -> MovingSprite:
    """Return a crop of `image` that fills the frame, with random or no camera motion."""
    margin = 60
    padding = max(size) // 2 + margin
    padded = cv2.copyMakeBorder(image, padding, padding, padding, padding, cv2.BORDER_REFLECT)
    y, x = (rng.integers(side) for side in image.shape[:2])
    crop = padded[y:, x:][: size[1] + 2 * margin, : size[0] + 2 * margin]
    pixels = np.dstack([crop, np.ones(crop.shape[:2], np.uint8)]).astype(np.float32)
    speed = rng.choice([0, 0, 0.7, 3, 10])
    velocity_x, velocity_y, angular_velocity, log_scale_rate = rng.normal(size=4) * speed
    return MovingSprite(
        pixels,
        np.array(size) // 2.0,
        np.array([velocity_x, velocity_y]),
        0,
        angular_velocity / 8,
        log_scale_rate / 400,
        acceleration=rng.normal(size=2) * speed * 0.2,
    )


def draw_sprites(frame: ImageArray, sprites: Sequence[MovingSprite], time: float) -> ImageArray:
    """Return `frame` with `sprites` composited over it in order."""
    composite = frame.astype(np.float32)
    for sprite in sprites:
        sprite.draw_onto(composite, time)
    return cast(ImageArray, np.clip(composite + 0.5, 0, 255).astype(np.uint8))


def compute_ground_truth_flow(
    sprites: Sequence[MovingSprite], size: Size, t: float
) -> tuple[Float32Array, Float32Array]:
    """Return the motion (h, w, 2), in pixels, and the blend (h, w) of a scene of only `sprites`."""

    def render_sprite_indices(time: float) -> Float32Array:
        sprite_indices = np.zeros(size[::-1], np.float32)
        for sprite_index, sprite in enumerate(sprites):
            alpha = cv2.warpAffine(sprite.pixels[..., 3], sprite.get_transform(time)[:2], size)
            sprite_indices[alpha > 0.5] = sprite_index
        return sprite_indices

    def transform_coordinates(matrix: Float64Array) -> Float32Array:
        return cast(Float32Array, cv2.transform(coordinates, matrix[:2]))

    coordinates = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))
    visible_indices = render_sprite_indices(t)
    endpoints = np.zeros((2, *coordinates.shape), np.float32)
    for sprite_index, sprite in enumerate(sprites):
        for time, endpoint in enumerate(endpoints):
            matrix = sprite.get_transform(time) @ np.linalg.inv(sprite.get_transform(t))
            np.copyto(
                endpoint,
                transform_coordinates(matrix),
                where=(visible_indices == sprite_index)[..., None],
            )
    is_visible_in_first, is_visible_in_second = (
        cv2.remap(render_sprite_indices(time), endpoint, None, cv2.INTER_NEAREST) == visible_indices
        for time, endpoint in enumerate(endpoints)
    )
    return endpoints[1] - endpoints[0], 0.5 + (_MAX_BLEND - 0.5) * (
        is_visible_in_second.astype(np.float32) - is_visible_in_first
    )
