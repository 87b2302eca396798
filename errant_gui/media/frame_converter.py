"""Conversion of decoded planes to display images. Resizing precedes color conversion."""

from collections.abc import Callable

import numpy as np
lazy import cv2

from errant_gui.core.settings import NormalizedRect
from errant_gui.core.types import ImageArray, Size
from errant_gui.media.color_conversion import convert_to_display
from errant_gui.media.frame_format import FrameFormat
from errant_gui.media.planes import (
    FramePlanes,
    PlaneArray,
    apply_orientation,
    get_black_level_and_range,
)
lazy from errant_gui.media.area_resize import downscale_by_area

_MIN_KERNEL_PIXEL_COUNT = 200_000
"""A smaller result does not repay the time to import numba."""


def _downscale_gray(image: PlaneArray, size: Size) -> PlaneArray:
    """Reduce `image` to `size` as `INTER_AREA` does, which is slow for non-integer factors."""
    is_integer_factor = image.shape[1] % size[0] == 0 and image.shape[0] % size[1] == 0
    is_large = size[0] * size[1] >= _MIN_KERNEL_PIXEL_COUNT
    if image.ndim == 2 and image.dtype == np.uint8 and is_large and not is_integer_factor:
        return downscale_by_area(image, size)
    return _downscale_image(image, size)


def _downscale_image(image: PlaneArray, size: Size) -> PlaneArray:
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def resize_image(
    image: PlaneArray,
    size: Size,
    upscale_interpolation: int = cv2.INTER_CUBIC,
    downscale: Callable[[PlaneArray, Size], PlaneArray] = _downscale_image,
) -> PlaneArray:
    """Resize `image` to `size` (width, height), with area averaging on each axis that shrinks."""
    # OpenCV downscales by exactly 2 many times faster than by any other factor.
    while all(
        length % 2 == 0 and length >= 2 * target_length
        for length, target_length in zip(image.shape[1::-1], size, strict=True)
    ):
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    height, width = image.shape[:2]
    downscaled_size = min(width, size[0]), min(height, size[1])
    if downscaled_size != (width, height):
        image = downscale(image, downscaled_size)
    return (
        image
        if downscaled_size == size
        else cv2.resize(image, size, interpolation=upscale_interpolation)
    )


def resize_approximately(
    image: PlaneArray, size: Size, upscale_interpolation: int = cv2.INTER_LINEAR
) -> PlaneArray:
    """Like `resize_image`, but bilinear after the last halving, which is several times faster."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        even_image = image[: image.shape[0] & ~1, : image.shape[1] & ~1]
        image = cv2.resize(even_image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if image.shape[1::-1] == size:
        return image
    return cv2.resize(image, size, interpolation=upscale_interpolation)


def _crop_plane(array: PlaneArray, area: NormalizedRect) -> PlaneArray:
    height, width = array.shape[:2]
    left = min(round(area[0] * width), width - 1)
    top = min(round(area[1] * height), height - 1)
    right = round((area[0] + area[2]) * width)
    bottom = round((area[1] + area[3]) * height)
    return array[top : max(bottom, top + 1), left : max(right, left + 1)]


def _pad_to_film_aspect(planes: FramePlanes, frame_format: FrameFormat) -> FramePlanes:
    """Pad a frame whose aspect ratio differs from the film's with black, keeping it centered."""
    width, height = planes.size
    film_width, film_height = frame_format.stored_size
    aspect_quotient = width * film_height / (height * film_width)
    if abs(aspect_quotient - 1) < 0.02 or (
        frame_format.stretches and (width > height) == (film_width > film_height)
    ):
        return planes
    black_level = get_black_level_and_range(planes.color_encoding.levels, planes.bit_depth)[0]
    padded = []
    for plane_index, array in enumerate(planes.arrays):
        padding_rows = round(array.shape[0] * max(aspect_quotient - 1, 0) / 2)
        padding_columns = round(array.shape[1] * max(1 / aspect_quotient - 1, 0) / 2)
        fill_value = (2 ** (planes.bit_depth - 1) if plane_index else black_level,) * 3
        padded.append(
            cv2.copyMakeBorder(
                array,
                padding_rows,
                padding_rows,
                padding_columns,
                padding_columns,
                cv2.BORDER_CONSTANT,
                value=fill_value,
            )
        )
    return planes.replace_arrays(*padded)


class FrameConverter:
    """Converter of one film's decoded frames to images. Not thread-safe."""

    def __init__(self, frame_format: FrameFormat, is_approximate: bool = False) -> None:
        self._resize = resize_approximately if is_approximate else resize_image
        self._frame_format = frame_format
        # Reused between frames, because allocating it can take longer than the conversion.
        self._yuv_buffer: PlaneArray | None = None

    def to_image(self, planes: FramePlanes, size: Size, gray: bool) -> ImageArray:
        """Return a new upright RGB or gray image of `size`, cropped to the active area."""
        frame_format = self._frame_format
        area = frame_format.turn.get_inverse().transform_area(frame_format.active_area)
        stored_size = frame_format.turn.transform_size(size)
        planes = _pad_to_film_aspect(planes.drop_chroma() if gray else planes, frame_format)
        main_plane, *chroma_planes = (_crop_plane(array, area) for array in planes.arrays)
        samples = (
            resize_image(main_plane, stored_size, downscale=_downscale_gray)
            if gray
            else self._resize(main_plane, stored_size)
        )
        if chroma_planes:
            resized_chroma = (
                self._resize(plane, stored_size, cv2.INTER_LINEAR) for plane in chroma_planes
            )
            samples = self._yuv_buffer = cv2.merge([samples, *resized_chroma], self._yuv_buffer)
        elif gray and planes.is_rgb:
            samples = cv2.cvtColor(samples, cv2.COLOR_RGB2GRAY)
        color_encoding = planes.color_encoding.apply_overrides(frame_format.coding)
        image = convert_to_display(samples, planes.bit_depth, color_encoding, bool(chroma_planes))
        if not gray and image.ndim == 2:
            image = np.dstack([image] * 3)
        return np.ascontiguousarray(apply_orientation(image, frame_format.turn))
