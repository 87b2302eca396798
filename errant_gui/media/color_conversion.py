"""Conversion of decoded samples to 8-bit RGB or gray for a standard-dynamic-range display."""

from functools import cache

import numpy as np
lazy import cv2

from errant_gui.core.decode_overrides import ColorMatrix, ColorRange, TransferFunction
from errant_gui.core.types import Float32Array, Float64Array, ImageArray
from errant_gui.media.frame_format import FLOAT_PEAK, ColorEncoding
from errant_gui.media.planes import PlaneArray, get_black_level_and_range

# Weights of red and blue in luma.
_LUMA_COEFFICIENTS = {
    ColorMatrix.BT601: (0.299, 0.114),
    ColorMatrix.BT709: (0.2126, 0.0722),
    ColorMatrix.BT2020: (0.2627, 0.0593),
}
# From ITU-R BT.2407, for linear light.
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
_GAMMA = 2.4
_REFERENCE_WHITE_NITS = 203  # ITU-R BT.2408
# Relative to reference white: the start of highlight compression, and the clipping level.
_TONE_MAP_KNEE = 0.55
_TONE_MAP_PEAK = 5.0
_UINT16_MAX = 65535
# Kodak's 10-bit codes of black and white, and the codes per decade: gamma 0.6 / density 0.002.
_CINEON_BLACK, _CINEON_WHITE, _CINEON_CODES_PER_DECADE = 95, 685, 300
# From ITU-T H.273.
_LOG_DECADES = {TransferFunction.LOG_100: 2, TransferFunction.LOG_316: 2.5}


@cache
def _compute_yuv_to_rgb_matrix(
    matrix: ColorMatrix, color_range: ColorRange, bit_depth: int
) -> Float64Array:
    """Return the (3, 4) affine matrix that maps YUV samples to RGB in [0, 1]."""
    red, blue = _LUMA_COEFFICIENTS[matrix]
    green = 1 - red - blue
    v_gain = 2 * (1 - red)
    u_gain = 2 * (1 - blue)
    coefficients = np.array(
        [[1, 0, v_gain], [1, -blue * u_gain / green, -red * v_gain / green], [1, u_gain, 0]]
    )
    black_level, luma_range = get_black_level_and_range(color_range, bit_depth)
    chroma_range = luma_range if color_range == ColorRange.FULL else 224 << bit_depth - 8
    coefficients /= (luma_range, chroma_range, chroma_range)
    return np.column_stack(
        [coefficients, -coefficients @ (black_level, 2 ** (bit_depth - 1), 2 ** (bit_depth - 1))]
    )


def _to_linear_light(signal: Float64Array, transfer: TransferFunction) -> Float64Array:
    """Convert `signal` to linear light, with white at 1. Only linear signals may exceed 1."""
    if transfer == TransferFunction.LINEAR:
        return signal
    signal = np.minimum(signal, 1)
    if transfer == TransferFunction.CINEON:
        black_exposure = 10 ** ((_CINEON_BLACK - _CINEON_WHITE) / _CINEON_CODES_PER_DECADE)
        exposure = 10 ** ((1023 * signal - _CINEON_WHITE) / _CINEON_CODES_PER_DECADE)
        return np.maximum(exposure - black_exposure, 0) / (1 - black_exposure)
    if transfer in _LOG_DECADES:
        return np.where(signal > 0, 10 ** ((signal - 1) * _LOG_DECADES[transfer]), 0)
    if transfer == TransferFunction.V_LOG:
        log_segment = 10 ** ((signal - 0.598206) / 0.241514) - 0.00873
        return np.where(signal < 0.181, np.maximum(signal - 0.125, 0) / 5.6, log_segment)
    if transfer == TransferFunction.PQ:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        return 10_000 * ratio ** (1 / 0.1593017578125) / _REFERENCE_WHITE_NITS
    if transfer == TransferFunction.HLG:
        log_segment = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene_light = np.where(signal <= 0.5, signal**2 / 3, log_segment)
        return 1_000 * scene_light**1.2 / _REFERENCE_WHITE_NITS
    return signal**_GAMMA


@cache
def _build_lookup_tables(
    transfer: TransferFunction, is_float: bool
) -> tuple[Float32Array, ImageArray]:
    """Return tables from 16-bit signal to linear light, and from 16-bit sqrt(light) to uint8."""
    ramp = np.linspace(0, 1, _UINT16_MAX + 1)
    light = ramp**2 * _TONE_MAP_PEAK
    signal_light = _to_linear_light(FLOAT_PEAK * ramp**2 if is_float else ramp, transfer)
    if signal_light[-1] > 1:
        excess = np.maximum(light - _TONE_MAP_KNEE, 0)
        headroom = 1 - _TONE_MAP_KNEE
        light = np.minimum(light, _TONE_MAP_KNEE) + excess / (
            1 + excess * (1 / headroom - 1 / (_TONE_MAP_PEAK - _TONE_MAP_KNEE))
        )
    display_levels = np.round(255 * np.minimum(light, 1) ** (1 / _GAMMA)).astype(np.uint8)
    return (signal_light / _TONE_MAP_PEAK).astype(np.float32), display_levels


def _rescale_samples(samples: PlaneArray, gain: float, offset: float, depth: int) -> PlaneArray:
    """Return `gain * samples + offset`, rounded and saturated to the OpenCV type `depth`."""
    return cv2.addWeighted(samples, gain, samples, 0, offset, dtype=depth)


def _apply_tone_mapping(signal: PlaneArray, color_encoding: ColorEncoding) -> ImageArray:
    linear_table, display_table = _build_lookup_tables(
        color_encoding.transfer, color_encoding.is_float
    )
    light: PlaneArray = linear_table.take(signal)
    if signal.ndim == 3 and (
        color_encoding.wide_gamut or color_encoding.matrix == ColorMatrix.BT2020
    ):
        light = np.maximum(cv2.transform(light, _BT2020_TO_BT709), 0)
    return display_table.take(_rescale_samples(cv2.sqrt(light), _UINT16_MAX, 0, cv2.CV_16U))


def convert_to_display(
    samples: PlaneArray, bit_depth: int, color_encoding: ColorEncoding, is_yuv: bool
) -> ImageArray:
    """Convert (height, width) luma, or (height, width, 3) YUV or RGB, to uint8 gray or RGB."""
    is_standard_color = color_encoding.transfer == TransferFunction.STANDARD and not (
        color_encoding.is_float or (color_encoding.wide_gamut and samples.ndim == 3)
    )
    max_value, depth = (255, cv2.CV_8U) if is_standard_color else (_UINT16_MAX, cv2.CV_16U)
    if is_yuv:
        if bit_depth == 8 and not is_standard_color:
            samples = samples.astype(np.uint16)
        signal = cv2.transform(
            samples,
            _compute_yuv_to_rgb_matrix(color_encoding.matrix, color_encoding.levels, bit_depth)
            * max_value,
        )
        if is_standard_color and bit_depth > 8:
            signal = cv2.convertScaleAbs(signal)
    else:
        black_level, luma_range = get_black_level_and_range(color_encoding.levels, bit_depth)
        signal = _rescale_samples(
            samples, max_value / luma_range, -black_level * max_value / luma_range, depth
        )
    return (
        np.asarray(signal, np.uint8)
        if is_standard_color
        else _apply_tone_mapping(signal, color_encoding)
    )
