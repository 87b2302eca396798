"""Decoder options for display only. Analysis and exports always use exact software decoding."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

lazy import av
lazy from av.codec.hwaccel import HWAccel, hwdevices_available

from errant_gui.concurrency.cancellation import CancellationToken

_HARDWARE_DEVICE_TYPES = ("videotoolbox", "d3d11va", "vaapi", "cuda")
"""In order of preference. FFmpeg's own decoders support these, so frame order is unchanged."""
_PLANAR_FORMATS = {"nv12": "yuv420p", "p010le": "yuv420p10le"}


class FrameDroppedError(Exception):
    """The requested frame was skipped because `DisplayDecoding.drops_frames` was set."""


@dataclass
class DisplayDecoding:
    """Options of one reader. `drops_frames` and `token` may be changed between reads."""

    is_approximate: bool = False
    """Whether frames are resized with a faster, less accurate filter."""
    hardware_device_type: str | None = None
    skips_loop_filter: bool = False
    drops_frames: bool = False
    """Whether to skip non-reference frames, where the codec allows it."""
    token: CancellationToken = field(default_factory=CancellationToken)
    """Polled after each decoded frame."""

    def create_hardware_accelerator(self) -> HWAccel | None:
        """Return an accelerator that falls back to software for an unsupported codec or profile."""
        return HWAccel(self.hardware_device_type) if self.hardware_device_type else None


@cache
def find_hardware_device_type() -> str | None:
    """Return the type of a video decoding device that can be opened, or None."""
    if os.environ.get("ERRANT_SOFTWARE_DECODING"):
        return None
    for device_type in _HARDWARE_DEVICE_TYPES:
        if device_type in hwdevices_available():
            with suppress(av.FFmpegError, NotImplementedError):
                HWAccel(device_type).create(av.Codec("h264", "r"))
                return device_type
    return None


def convert_to_planar(frame: av.VideoFrame) -> av.VideoFrame:
    """Return `frame` with the interleaved chroma of a hardware decoder split into planes."""
    format_name = _PLANAR_FORMATS.get(frame.format.name)
    return frame.reformat(format=format_name, threads=1) if format_name else frame
