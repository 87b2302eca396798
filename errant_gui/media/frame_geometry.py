"""The displayed area of a decoded frame and its pixel aspect, from crop flags and stereo labels."""

import struct
from dataclasses import dataclass, replace
from fractions import Fraction
from math import isclose

lazy import av
lazy from av.sidedata.sidedata import SideDataContainer
lazy from av.video.stream import VideoStream

from errant_gui.core.decode_overrides import CropMode, DecodeOverrides, StereoMode
from errant_gui.media.container import get_plausible_pixel_aspect
from errant_gui.media.metadata import FrameView, StreamMetadata

# Square, SD (with and without blanking), HDV, DVCPRO HD and anamorphic pixels.
_STANDARD_PIXEL_ASPECTS = [
    Fraction(text)
    for texts in (
        ("1",),
        ("8/9", "32/27", "16/15", "64/45", "10/11", "40/33", "12/11", "16/11"),
        ("4/3", "3/2", "2"),
    )
    for text in texts
]
# Values of FFmpeg's AVStereo3DType.
_STEREO_MODES = {1: StereoMode.SIDE_BY_SIDE, 5: StereoMode.SIDE_BY_SIDE}
_STEREO_MODES |= {2: StereoMode.TOP_AND_BOTTOM}
_INTERLEAVED_STEREO_TYPES = {3: "frames", 4: "pixels", 6: "lines", 7: "columns"}
_STEREO_INVERT_FLAG = 1
_PROGRESSIVE_FIELD_ORDER = 1
# One eye's aspect ratio is assumed to be between this and twice this, or 1.
_MIN_EYE_ASPECT = 1.25


@dataclass(frozen=True)
class _PixelArea:
    x: int
    y: int
    width: int
    height: int

    @property
    def aspect(self) -> Fraction:
        return Fraction(self.width, self.height)


def _read_crop_area(stream: VideoStream, frame: av.VideoFrame) -> _PixelArea | None:
    """Return the area inside Matroska's PixelCrop or MP4's clap; None if absent or empty."""
    side_data = stream.codec_context.coded_side_data.get("frame_cropping", bytes(16))
    top, bottom, left, right = margins = struct.unpack_from("<4I", side_data)
    width, height = frame.width - left - right, frame.height - top - bottom
    if not any(margins) or min(width, height) < 2:
        return None
    if stream.codec_context.field_order > _PROGRESSIVE_FIELD_ORDER:
        # Keep the field order, in the chroma planes too.
        line_multiple = 2 * round(frame.height / frame.format.chroma_height())
        top = min(top + -top % line_multiple, frame.height - 2)
    return _PixelArea(left, top, width, min(height, frame.height - top))


def _correct_pixel_aspect(stream: VideoStream, crop_factor: Fraction) -> Fraction:
    """Return the pixel aspect of a cropped stream, whichever area its display size refers to.

    `crop_factor` is the cropped aspect ratio divided by the uncropped one. FFmpeg relates a
    Matroska display size to the cropped area, and an MP4 track size to the whole frame.
    """
    stated = get_plausible_pixel_aspect(stream.sample_aspect_ratio)
    is_matroska = "matroska" in stream.container.format.name
    alternative = stated * crop_factor if is_matroska else stated / crop_factor
    bitstream_aspect = get_plausible_pixel_aspect(stream.codec_context.sample_aspect_ratio)
    matches = (
        reference
        for references in ([bitstream_aspect], _STANDARD_PIXEL_ASPECTS)
        for candidate in (stated, alternative)
        for reference in references
        if isclose(candidate, reference, rel_tol=0.003)
    )
    return next(matches, stated)


def _read_stereo_label(stream: VideoStream, frame: av.VideoFrame) -> tuple[int, bool]:
    """Return the AVStereo3DType of the container or bitstream, and whether right precedes left."""
    frame_data = SideDataContainer(frame).get("STEREO3D")  # type: ignore[call-arg]
    side_data = stream.codec_context.coded_side_data.get("stereo_3d", frame_data or bytes(8))
    stereo_type, flags = struct.unpack_from("2i", bytes(side_data))
    return stereo_type, bool(flags & _STEREO_INVERT_FLAG)


def _select_eye(area: _PixelArea, mode: StereoMode, is_second_view: bool) -> _PixelArea:
    if mode == StereoMode.SIDE_BY_SIDE:
        width = max(area.width // 2, 1)
        return replace(area, x=area.x + is_second_view * (area.width - width), width=width)
    height = max(area.height // 2, 1)
    return replace(area, y=area.y + is_second_view * (area.height - height), height=height)


def _estimate_eye_stretch(eye_aspect: Fraction) -> Fraction:
    """Return the factor (1/2, 1 or 2) that gives one eye the aspect ratio of a film.

    No label distinguishes half-size from full-size views, and muxers disagree on whether the
    display size refers to one view or to both.
    """
    factors = () if isclose(eye_aspect, 1, rel_tol=0.02) else (Fraction(2), Fraction(1, 2))
    return next(
        (factor for factor in factors if 1 <= eye_aspect * factor / _MIN_EYE_ASPECT < 2),
        Fraction(1),
    )


def read_frame_geometry(
    stream: VideoStream, frame: av.VideoFrame, overrides: DecodeOverrides, pixel_aspect: Fraction
) -> StreamMetadata:
    """Return the area and pixel aspect of the view, with their descriptions and warnings.

    `pixel_aspect` is the value that applies without crop flags and stereo labels.
    """
    area = full_area = _PixelArea(0, 0, frame.width, frame.height)
    view_aspect = pixel_aspect
    descriptions = {}
    warnings = []
    if crop_area := _read_crop_area(stream, frame):
        descriptions["crop_flags"] = (
            f"{crop_area.width} × {crop_area.height} of {frame.width} × {frame.height} pixels"
        )
        if overrides.container_metadata:
            view_aspect = _correct_pixel_aspect(stream, crop_area.aspect / full_area.aspect)
            area = crop_area if overrides.crop_flags == CropMode.AUTOMATIC else area
    stereo_type, is_right_first = _read_stereo_label(stream, frame)
    labeled_mode = _STEREO_MODES.get(stereo_type)
    if labeled_mode:
        first_eye = "right" if is_right_first else "left"
        descriptions["stereo"] = f"{labeled_mode.capitalize()}, {first_eye} eye first"
    elif unit := _INTERLEAVED_STEREO_TYPES.get(stereo_type):
        descriptions["stereo"] = f"Eyes in alternate {unit}"
        warnings.append(
            f"The film is 3D with the eyes in alternate {unit}, which Errant does not separate. "
            "Save a copy of one eye and open that."
        )
    mode = overrides.stereo
    if mode == StereoMode.AUTOMATIC:
        mode = labeled_mode if labeled_mode and overrides.container_metadata else mode
    if mode in _STEREO_MODES.values():
        area = _select_eye(area, mode, is_right_first)
        stretch = _estimate_eye_stretch(area.aspect * view_aspect)
        view_aspect *= stretch
        if stretch != 1:
            warnings.append(
                f"The file does not state the shape of one eye reliably, and "
                f"{float(area.aspect * view_aspect):.2f}:1 is assumed. "
                "If that is wrong, set Frame shape (--display-aspect)."
            )
    elif mode == StereoMode.NONE and labeled_mode:
        # FFmpeg's value for the stream assumes that the display size refers to one eye.
        view_aspect = get_plausible_pixel_aspect(stream.codec_context.sample_aspect_ratio)
    view = FrameView(
        (
            area.x / frame.width,
            area.y / frame.height,
            area.width / frame.width,
            area.height / frame.height,
        ),
        None if view_aspect == pixel_aspect else view_aspect,
    )
    return StreamMetadata(view, descriptions=descriptions, warnings=tuple(warnings))
