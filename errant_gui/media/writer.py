"""Encoding of images and video."""

import heapq
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np
lazy import av
lazy import cv2
lazy from av.container import OutputContainer
lazy from av.video.stream import VideoStream

from errant_gui.core.errors import ErrantError
from errant_gui.core.fileio import write_atomically
from errant_gui.core.types import ImageArray, Size
lazy from errant_gui.media.yuv import convert_to_yuv420

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
BT709_COLOR_TAGS = {"colorspace": 1, "color_primaries": 1, "color_trc": 1, "color_range": 1}
"""Code points of limited-range BT.709 in ITU-T H.273 and FFmpeg."""
_PNG_HEADER_BYTES = 33  # The signature and the IHDR chunk.
_TICKS_PER_FRAME = 1000  # For a variable frame rate.

AudioTrackWriter = Callable[[OutputContainer], Iterator[Any]]
"""Callable that immediately adds an audio stream to a container and returns its ordered packets."""


@dataclass(frozen=True)
class VideoTiming:
    """Frame rate and frame times of an output video."""

    rate: Fraction
    get_frame_time: Callable[[int], float] | None = None
    """For a variable rate, maps n to the time in seconds when frame n starts and n - 1 ends."""

    @property
    def time_base(self) -> Fraction:
        return (
            1 / self.rate
            if self.get_frame_time is None
            else Fraction(1, round(self.rate * _TICKS_PER_FRAME))
        )

    def get_frame_pts(self, frame: int) -> int:
        return (
            frame
            if self.get_frame_time is None
            else round(self.get_frame_time(frame) / self.time_base)
        )


def validate_image_suffix(suffix: str) -> None:
    if suffix.lower() not in IMAGE_SUFFIXES:
        raise ErrantError(
            f"Errant cannot write “{suffix}” images. End the name in .png, .jpg or .tif."
        )


def encode_image(image: ImageArray, suffix: str) -> bytes:
    """Encode an RGB or gray `image` in the file format of `suffix`, such as ".png"."""
    validate_image_suffix(suffix)
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(suffix.lower(), pixels)[1].tobytes()


def encode_png(image: ImageArray, metadata: Mapping[str, str]) -> bytes:
    """Encode `image` as PNG with one Latin-1 tEXt chunk per `metadata` key, such as "Comment"."""
    png = encode_image(image, ".png")
    chunks = (f"tEXt{keyword}\0{text}".encode("latin-1") for keyword, text in metadata.items())
    encoded_chunks = (
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )
    return b"".join([png[:_PNG_HEADER_BYTES], *encoded_chunks, png[_PNG_HEADER_BYTES:]])


def _to_video_frame(image: ImageArray) -> av.VideoFrame:
    """Convert to BT.709 YUV. H.264 requires even dimensions, so odd ones repeat the last line."""
    height, width = image.shape[:2]
    if image.shape[2:] == (4,) and height % 2 == width % 2 == 0:
        frame = convert_to_yuv420(np.ascontiguousarray(image), range(width))
        set_color_tags(frame)
        return frame
    rgb = image[..., :3] if image.ndim == 3 else np.dstack([image] * 3)
    padded = cv2.copyMakeBorder(rgb, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    frame = av.VideoFrame.from_ndarray(np.asarray(padded, np.uint8), format="rgb24")
    return frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")


def set_color_tags(frame_or_codec: object) -> None:
    """Tag a PyAV frame or codec context as BT.709."""
    for tag, value in BT709_COLOR_TAGS.items():
        setattr(frame_or_codec, tag, value)


def open_output_container(
    path: Path, timing: VideoTiming, container_format: str, fast_start: bool = True
) -> OutputContainer:
    """Open `path` for writing. `container_format` is "mp4" or "mov"."""
    # The movie timescale must be a multiple of the stream's, or the duration would be rounded.
    timescale = timing.time_base.denominator * -(-10_000 // timing.time_base.denominator)
    options = {"movie_timescale": str(timescale)} | (
        {"movflags": "+faststart"} if fast_start else {}
    )
    return av.open(str(path.absolute()), "w", format=container_format, container_options=options)


def add_video_stream(
    container: OutputContainer,
    encoder: str,
    options: dict[str, str],
    size: Size,
    pixel_format: str,
    timing: VideoTiming,
) -> VideoStream:
    """Add a BT.709 stream with a key frame every second."""
    stream = cast(VideoStream, container.add_stream(encoder, timing.rate, options))
    codec = stream.codec_context
    codec.width, codec.height = size
    codec.pix_fmt = pixel_format
    set_color_tags(codec)
    codec.gop_size = max(round(timing.rate), 1)
    codec.time_base = stream.time_base = timing.time_base
    return stream


def _encode_video_packets(
    stream: VideoStream, frames: Iterable[av.VideoFrame], timing: VideoTiming
) -> Iterator[Any]:
    durations: dict[int | None, int] = {}

    def encode_frame(frame: av.VideoFrame | None) -> Iterator[Any]:
        for packet in stream.encode(frame):
            packet.duration = durations.pop(packet.pts)
            yield packet

    start_pts = 0
    for frame_number, frame in enumerate(frames):
        end_pts = max(timing.get_frame_pts(frame_number + 1), start_pts + 1)
        frame.pts = start_pts
        durations[start_pts] = end_pts - start_pts
        start_pts = end_pts
        yield from encode_frame(frame)
    yield from encode_frame(None)


def encode_video(
    path: Path,
    frames: Iterable[ImageArray],
    timing: VideoTiming,
    audio_track: AudioTrackWriter | None = None,
    comment: str | None = None,
) -> None:
    """Encode equally sized RGB, RGBA or gray `frames` as H.264 in MP4, not atomically."""
    video_frames = map(_to_video_frame, frames)
    first_frame = next(video_frames, None)
    if first_frame is None:
        raise ErrantError("There are no frames to write.")
    # MP4 stores frame durations in decode order, so disable B-frames for a variable rate.
    options = {"crf": "16", "preset": "veryfast"} | ({"bf": "0"} if timing.get_frame_time else {})
    with open_output_container(path, timing, "mp4") as container:
        if comment:
            container.metadata["comment"] = comment
        stream = add_video_stream(
            container,
            "libx264",
            options,
            (first_frame.width, first_frame.height),
            "yuv420p",
            timing,
        )
        stream.codec_context.thread_type = "FRAME"  # Encodes while the next frame is rendered.
        video_packets = _encode_video_packets(stream, chain([first_frame], video_frames), timing)
        tracks = [video_packets, audio_track(container)] if audio_track else [video_packets]
        for packet in heapq.merge(*tracks, key=lambda packet: packet.dts * packet.time_base):
            container.mux(packet)


def write_video(path: Path, frames: Iterable[ImageArray], rate: Fraction) -> None:
    """Atomically write a video with a constant frame `rate` and no audio."""
    with write_atomically(path) as temporary_path:
        encode_video(temporary_path, frames, VideoTiming(Fraction(rate)))
