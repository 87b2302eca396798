"""Decoded frames as NumPy arrays, with their color and orientation metadata."""

import math
import struct
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import av
lazy import cv2
lazy from av.sidedata.sidedata import SideDataContainer

from errant_gui.core.decode_overrides import AlphaMode, ColorMatrix, ColorRange, TransferFunction
from errant_gui.core.settings import NormalizedRect
from errant_gui.core.types import Size
from errant_gui.media.frame_format import FLOAT_PEAK, FULL_FRAME_AREA, ColorEncoding, Orientation
from errant_gui.media.metadata import FrameView

PlaneArray = NDArray[Any]

# Code points of ITU-T H.273, as FFmpeg reports them.
_COLOR_MATRICES = {
    1: ColorMatrix.BT709,
    7: ColorMatrix.BT709,
    9: ColorMatrix.BT2020,
    10: ColorMatrix.BT2020,
}
_COLOR_MATRICES |= dict.fromkeys((4, 5, 6), ColorMatrix.BT601)
_TRANSFER_FUNCTIONS = {16: TransferFunction.PQ, 18: TransferFunction.HLG}
_BT2020_PRIMARIES = 9
_LIMITED_RANGE = 1
_FULL_RANGE = 2
_MAX_HALF_FLOAT = 65504


@dataclass(frozen=True, eq=False)
class FramePlanes:
    """Decoded frame. `arrays` is (Y, U, V), (Y,), or one RGB array of shape (height, width, 3).

    The dtype is uint8, or uint16 if `bit_depth` exceeds 8.
    """

    arrays: tuple[PlaneArray, ...]
    bit_depth: int
    color_encoding: ColorEncoding
    orientation: Orientation
    flagged_interlaced: bool = False

    @property
    def size(self) -> Size:
        height, width = self.arrays[0].shape[:2]
        return width, height

    @property
    def is_rgb(self) -> bool:
        return self.arrays[0].ndim == 3

    def replace_arrays(self, *arrays: PlaneArray) -> FramePlanes:
        return replace(self, arrays=arrays)

    def drop_chroma(self) -> FramePlanes:
        """Return the frame without its chroma planes. An RGB frame is unchanged."""
        return self.replace_arrays(self.arrays[0])

    def has_same_layout(self, other: FramePlanes) -> bool:
        """Return whether `other` has the same bit depth and plane shapes."""
        shapes = [[array.shape for array in planes.arrays] for planes in (self, other)]
        return self.bit_depth == other.bit_depth and shapes[0] == shapes[1]


def get_black_level_and_range(color_range: ColorRange, bit_depth: int) -> tuple[int, int]:
    """Return the sample value of black, and the difference between white and black."""
    return (
        (0, 2**bit_depth - 1)
        if color_range == ColorRange.FULL
        else (16 << bit_depth - 8, 219 << bit_depth - 8)
    )


def apply_orientation(array: PlaneArray, orientation: Orientation) -> PlaneArray:
    """Flip `array` horizontally if `orientation` is mirrored, then rotate it clockwise."""
    if orientation.mirrored:
        array = cv2.flip(array, 1)
    rotation_codes = {
        90: cv2.ROTATE_90_CLOCKWISE,
        180: cv2.ROTATE_180,
        270: cv2.ROTATE_90_COUNTERCLOCKWISE,
    }
    return cv2.rotate(array, rotation_codes[orientation.degrees]) if orientation.degrees else array


def _read_orientation(frame: av.VideoFrame) -> Orientation:
    # `frame.side_data` creates a reference cycle, which keeps the pixels until garbage collection.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return Orientation()
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    mirrored = a * d - b * c < 0
    angle = math.atan2(-b, -a) if mirrored else math.atan2(b, a)
    return Orientation(round(angle / (math.pi / 2)) % 4 * 90, mirrored)


def _read_color_encoding(frame: av.VideoFrame, default_to_full_range: bool) -> ColorEncoding:
    transfer = _TRANSFER_FUNCTIONS.get(frame.color_trc, TransferFunction.STANDARD)
    # As players do, infer the matrix of untagged video from its resolution.
    is_high_definition = frame.width > 1024 or frame.height > 576
    default_matrix = (
        ColorMatrix.BT709 if is_high_definition and not default_to_full_range else ColorMatrix.BT601
    )
    if transfer != TransferFunction.STANDARD:
        default_matrix = ColorMatrix.BT2020
    is_full_range = frame.color_range == _FULL_RANGE or (
        default_to_full_range and frame.color_range != _LIMITED_RANGE
    )
    return ColorEncoding(
        matrix=_COLOR_MATRICES.get(frame.colorspace, default_matrix),
        levels=ColorRange.FULL if is_full_range else ColorRange.LIMITED,
        transfer=transfer,
        wide_gamut=frame.color_primaries == _BT2020_PRIMARIES,
        labelled=frame.colorspace in _COLOR_MATRICES,
    )


@cache
def _select_pixel_format(format_name: str, keeps_yuva: bool) -> tuple[str, int]:
    """Return the pixel format to convert `format_name` to, and its bit depth."""
    pixel_format = av.VideoFormat(format_name, 2, 2)
    bit_depth = max(component.bits for component in pixel_format.components)
    is_high_bit_depth = bit_depth > 8
    if keeps_yuva and format_name.startswith("yuva") and not pixel_format.is_big_endian:
        return format_name, bit_depth
    if pixel_format.has_palette or any(component.is_alpha for component in pixel_format.components):
        return ("rgba64le", 16) if is_high_bit_depth else ("rgba", 8)
    if pixel_format.is_rgb or pixel_format.is_bayer or format_name.startswith("xyz"):
        return ("rgb48le", 16) if is_high_bit_depth else ("rgb24", 8)
    if len(pixel_format.components) == 1:
        return ("gray16le", 16) if is_high_bit_depth else ("gray", 8)
    if format_name.startswith("yuv") and pixel_format.is_planar and not pixel_format.is_big_endian:
        return format_name, bit_depth
    return ("yuv444p16le", 16) if is_high_bit_depth else ("yuv444p", 8)


def get_plane_view(plane: Any, bit_depth: int, channel_count: int = 1) -> PlaneArray:
    """Return an array view of a PyAV `plane`, excluding the row padding."""
    dtype = np.dtype(np.uint8 if bit_depth == 8 else "<u2")
    rows = np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width * channel_count]
    return rows if channel_count == 1 else rows.reshape(plane.height, plane.width, channel_count)


def has_float_samples(frame: av.VideoFrame) -> bool:
    return frame.format.name.endswith(("f16le", "f32le"))


def has_zero_alpha(frame: av.VideoFrame) -> bool:
    """Return whether the pixel format of `frame` has an alpha channel that is zero everywhere."""
    return not frame.to_ndarray(format="rgba", threads=1)[..., 3].any()


def _extract_float_planes(frame: av.VideoFrame, view: FrameView) -> FramePlanes:
    """Return a floating-point frame as 16-bit samples, encoded as `ColorEncoding.is_float` says."""
    components = frame.format.components
    dtype = np.dtype(f"<f{components[0].bits // 8}")
    channel_counts = Counter(component.plane for component in components)
    # FFmpeg lists the components in RGBA order, whatever the order of the planes.
    channels = []
    for plane_index, channel_count in channel_counts.items():
        plane = frame.planes[plane_index]
        rows = np.frombuffer(plane, dtype).reshape(plane.height, -1)
        channels.append(
            rows[:, : plane.width * channel_count].reshape(plane.height, -1, channel_count)
        )
    samples = np.concatenate(channels, axis=2, dtype=np.float32)
    np.clip(samples, -_MAX_HALF_FLOAT, _MAX_HALF_FLOAT, out=samples)
    cv2.patchNaNs(samples, 0)
    colors: PlaneArray = samples[..., :3] if len(components) > 2 else samples[..., 0]
    if components[-1].is_alpha and view.alpha == AlphaMode.COMPOSITE:
        colors = colors * (samples[..., -1:] if colors.ndim == 3 else samples[..., -1])
    if view.gamut_matrix and colors.ndim == 3:
        colors = cv2.transform(colors, np.array(view.gamut_matrix))
    roots = np.sqrt(np.clip(colors, 0, FLOAT_PEAK))
    encoded = cv2.addWeighted(roots, 65535 / FLOAT_PEAK**0.5, roots, 0, 0, dtype=cv2.CV_16U)
    color_encoding = ColorEncoding(
        ColorMatrix.BT709, ColorRange.FULL, TransferFunction.LINEAR, is_float=True
    )
    return FramePlanes((encoded,), 16, color_encoding, _read_orientation(frame))


def _composite_yuv(planes: FramePlanes, alpha: PlaneArray) -> FramePlanes:
    """Composite `planes` over black. `alpha` has their bit depth and the size of the luma plane."""
    max_alpha = 2**planes.bit_depth - 1
    if alpha.shape != planes.arrays[0].shape or alpha.min() >= max_alpha:
        return planes
    black_level = get_black_level_and_range(planes.color_encoding.levels, planes.bit_depth)[0]
    opacity = np.minimum(alpha * np.float32(1 / max_alpha), 1)
    arrays = []
    for plane_index, array in enumerate(planes.arrays):
        level = np.float32(2 ** (planes.bit_depth - 1) if plane_index else black_level)
        weights = cv2.resize(opacity, array.shape[::-1], interpolation=cv2.INTER_AREA)
        arrays.append(((array - level) * weights + (level + 0.5)).astype(array.dtype))
    return planes.replace_arrays(*arrays)


def _extract_integer_planes(
    frame: av.VideoFrame, alpha_mode: AlphaMode, alpha_frame: av.VideoFrame | None
) -> FramePlanes:
    is_bottom_up = frame.planes[0].line_size < 0  # A negative stride cannot be viewed in place.
    format_name, bit_depth = (
        ("rgba64le", 16)
        if is_bottom_up
        else _select_pixel_format(frame.format.name, alpha_mode != AlphaMode.AUTOMATIC)
    )
    converted_frame = (
        frame if format_name == frame.format.name else frame.reformat(format=format_name, threads=1)
    )
    if format_name.startswith("rgba"):
        channel_count = 4
    elif format_name.startswith("rgb"):
        channel_count = 3
    else:
        channel_count = 1
    arrays = tuple(
        get_plane_view(plane, bit_depth, channel_count) for plane in converted_frame.planes
    )
    color_encoding = _read_color_encoding(
        frame, default_to_full_range=not format_name.startswith("yuv") or "yuvj" in format_name
    )
    if channel_count > 1:
        color_encoding = replace(color_encoding, levels=ColorRange.FULL)
    if channel_count == 4:
        rgb = cv2.cvtColor(arrays[0], cv2.COLOR_RGBA2RGB)
        if alpha_mode != AlphaMode.IGNORE:
            alpha = cv2.cvtColor(cv2.extractChannel(arrays[0], 3), cv2.COLOR_GRAY2RGB)
            rgb = cv2.multiply(rgb, alpha, scale=1 / (2**bit_depth - 1))
        arrays = (rgb,)
    if format_name.startswith("yuv") and alpha_frame:
        arrays += (get_plane_view(alpha_frame.planes[0], bit_depth),)
    planes = FramePlanes(
        arrays[:3],
        bit_depth,
        color_encoding,
        _read_orientation(frame),
        bool(frame.interlaced_frame),
    )
    has_alpha_plane = len(arrays) == 4 and alpha_mode == AlphaMode.COMPOSITE
    return _composite_yuv(planes, arrays[3]) if has_alpha_plane else planes


def _crop_planes(planes: FramePlanes, area: NormalizedRect) -> FramePlanes:
    frame_width, frame_height = planes.size

    def get_slice(offset: float, extent: float, luma_length: int, length: int) -> slice:
        subsampling = round(luma_length / length)
        start = min(round(offset * luma_length), luma_length - 1) // subsampling
        return slice(start, start + math.ceil(max(round(extent * luma_length), 1) / subsampling))

    return planes.replace_arrays(
        *(
            array[
                get_slice(area[1], area[3], frame_height, array.shape[0]),
                get_slice(area[0], area[2], frame_width, array.shape[1]),
            ]
            for array in planes.arrays
        )
    )


def extract_planes(
    frame: av.VideoFrame, view: FrameView, alpha_frame: av.VideoFrame | None = None
) -> FramePlanes:
    """Return the planes of `frame` as `view` selects them, copying only uncommon formats.

    The luma plane of `alpha_frame` is the alpha channel, for codecs that store it separately.
    """
    if view.transfer and has_float_samples(frame):
        planes = _extract_float_planes(frame, view)
    else:
        planes = _extract_integer_planes(frame, view.alpha, alpha_frame)
    if view.transfer and view.transfer != TransferFunction.LINEAR:
        planes = replace(
            planes, color_encoding=replace(planes.color_encoding, transfer=view.transfer)
        )
    return planes if view.area == FULL_FRAME_AREA else _crop_planes(planes, view.area)
