"""Detection of video streams that are consecutive reels, as opposed to alternative views."""

import re
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np
lazy import av
lazy import cv2
lazy from av.stream import Disposition, Stream
lazy from av.video.stream import VideoStream

from errant_gui.core.decode_overrides import ReelMode
from errant_gui.core.types import ImageArray
from errant_gui.media.frame_converter import resize_image
from errant_gui.media.packets import VideoDemuxer
from errant_gui.media.reel_directories import REEL_WORD_PATTERN
from errant_gui.media.segment import Segment

_VIEW_WORD_PATTERN = re.compile(
    r"(?<![a-z])(angle|cam|camera|left|right|eye|view|stereo|3d|alpha|matte|depth|proxy|preview"
    r"|thumbnails?|alternat\w+)(?![a-z])",
    re.IGNORECASE,
)
_AUXILIARY_DISPOSITIONS = (
    Disposition.attached_pic
    | Disposition.timed_thumbnails
    | Disposition.still_image
    | Disposition.dependent
    | Disposition.comment
)
_MIN_LENGTH_DIFFERENCE = 0.1
"""Fraction by which streams must differ in length to not be simultaneous recordings."""
_THUMBNAIL_SIZE = (64, 36)
_MAX_DISPARITY_PIXELS = 5
_MIN_VIEW_CORRELATION = 0.8
_MAX_THUMBNAIL_PACKETS = 300


@dataclass(frozen=True)
class ReelStreams:
    """The streams of one file that form the film. `indices` is empty for the main stream alone."""

    indices: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()
    is_simultaneous: bool = False
    """Whether the reels overlap in the file's own time, as when each starts at zero."""


def _get_tag(stream: Stream, *names: str) -> str:
    """Return the values of the tags `names`, ignoring case and a language suffix."""
    items = stream.metadata.items()
    return " ".join(value for key, value in items if key.lower().partition("-")[0] in names)


def _get_start_seconds(stream: Stream) -> float:
    return float((stream.start_time or 0) * (stream.time_base or 0))


def _get_end_seconds(stream: Stream) -> float:
    """Return the end of `stream` according to the header, or 0 if it is not stated."""
    if match := re.match(r"(\d{1,4}):(\d\d):(\d\d(?:\.\d+)?)", _get_tag(stream, "duration")):
        return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3])
    duration = float((stream.duration or 0) * (stream.time_base or 0))
    return duration and _get_start_seconds(stream) + duration


def _get_pixel_count(stream: VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def _read_thumbnail(segment: Segment, seconds: float) -> ImageArray | None:
    with closing(VideoDemuxer(segment)) as demuxer:
        with suppress(av.FFmpegError):
            demuxer.container.seek(round(seconds * av.time_base))
        for _, packet in islice(demuxer.iter_packets(), _MAX_THUMBNAIL_PACKETS):
            for frame in demuxer.decode_packet(packet):
                gray = np.asarray(frame.to_ndarray(format="gray"), np.uint8)
                return resize_image(gray, _THUMBNAIL_SIZE)
    return None


def _show_same_scene(segment: Segment, streams: Sequence[VideoStream]) -> bool:
    """Return whether the first two streams match in the middle, up to a horizontal disparity."""
    seconds = min(map(_get_end_seconds, streams)) / 2
    first, second = (
        _read_thumbnail(replace(segment, stream_index=stream.index), seconds)
        for stream in streams[:2]
    )
    if first is None or second is None or min(first.std(), second.std()) < 1:
        return False
    template = second[:, _MAX_DISPARITY_PIXELS:-_MAX_DISPARITY_PIXELS]
    correlations = cv2.matchTemplate(first, template, cv2.TM_CCOEFF_NORMED)
    return bool(correlations.max() > _MIN_VIEW_CORRELATION)


def _are_sequential(streams: Sequence[VideoStream]) -> bool:
    return all(
        _get_start_seconds(stream) > _get_end_seconds(previous) - 0.1 > 0
        for previous, stream in pairwise(streams)
    )


def _are_reels(segment: Segment, demuxer: VideoDemuxer, streams: Sequence[VideoStream]) -> bool:
    titles = [_get_tag(stream, "title", "name", "handler_name") for stream in streams]
    if _are_sequential(streams):
        return True
    if any(map(_VIEW_WORD_PATTERN.search, titles)) or any(
        _get_tag(stream, "stereo_mode") not in ("", "mono") for stream in streams
    ):
        return False
    if len(set(titles)) == len(titles) and all(map(REEL_WORD_PATTERN.search, titles)):
        return True
    codec_names = {stream.codec_context.name for stream in streams}
    if demuxer.is_spliced or len(codec_names) > 1 or len(set(map(_get_pixel_count, streams))) > 1:
        return False
    end_times = list(map(_get_end_seconds, streams))
    audio_streams = demuxer.container.streams.audio
    audio_end = max(map(_get_end_seconds, audio_streams), default=0)
    if audio_end > (max(end_times) + sum(end_times)) / 2 > 0:
        return True
    if 0 < len(audio_streams) < len(streams):  # Views share a soundtrack.
        return False
    if 0 < min(end_times) < (1 - _MIN_LENGTH_DIFFERENCE) * max(end_times):
        return True
    # Archives store scans as FFV1, with one untitled stream per reel.
    return codec_names == {"ffv1"} and not _show_same_scene(segment, streams)


def find_reel_streams(segment: Segment, mode: ReelMode) -> ReelStreams:
    """Return the streams of the video file `segment` that `mode` joins."""
    if mode is ReelMode.SINGLE or segment.extents:
        return ReelStreams()
    with closing(VideoDemuxer(segment)) as demuxer:
        streams = [
            stream
            for stream in demuxer.container.streams.video
            if stream.codec_context
            and stream.frames != 1
            and not stream.disposition & _AUXILIARY_DISPOSITIONS
            and 2 * _get_pixel_count(stream) > _get_pixel_count(demuxer.stream)
        ]
        if len(streams) < 2:
            return ReelStreams()
        prefix = f"“{segment.path.name}” has {len(streams)} video streams"
        if mode is ReelMode.AUTOMATIC and not _are_reels(segment, demuxer, streams):
            warning = (
                f"{prefix} that appear to be alternative views, so one is read. If they are "
                "reels, set Reels to “join” (--reels join)."
            )
            return ReelStreams(warnings=(warning,))
        warning = (
            f"{prefix}, which are read as consecutive reels. If they are alternative views, set "
            "Reels to “single” (--reels single)."
        )
        return ReelStreams(
            tuple(stream.index for stream in streams),
            (warning,) if mode is ReelMode.AUTOMATIC else (),
            not _are_sequential(streams),
        )
