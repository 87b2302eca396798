"""Opening of video files with FFmpeg, with size limits and user-facing errors."""

import io
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

lazy import av
lazy from av.codec.hwaccel import HWAccel
lazy from av.container import InputContainer
lazy from av.rational import AVRational
lazy from av.stream import Disposition, Stream
lazy from av.video.stream import VideoStream

from errant_gui.core.errors import FilmError, FilmMissingError
from errant_gui.core.types import Size
from errant_gui.media.cineon import CINEON_SIGNATURES, convert_cineon_to_dpx
from errant_gui.media.segment import ExtentReader, FileExtent

MAX_FRAME_DIMENSION = 8192
MAX_DURATION_HOURS = 10
# Ten hours of NTSC timecode last 36 seconds longer.
MAX_DURATION_SECONDS = MAX_DURATION_HOURS * 3600 + 60

# (offset, magic bytes) of MP4 and QuickTime, Matroska, and AVI files.
_VIDEO_SIGNATURES = ((4, b"ftyp"), (4, b"moov"), (4, b"mdat"), (0, b"\x1aE\xdf\xa3"), (8, b"AVI "))
_DEEP_PROBE_OPTIONS = {"analyzeduration": str(120 * 10**6), "probesize": str(96 << 20)}
"""In microseconds and in bytes."""
_PLAYLIST_MARKERS = (b"#EXTM3U", b"ffconcat", b"[playlist]", b"<MPD")


class FilmTooLargeError(FilmError):
    """A film exceeds the maximum frame size or duration."""


def validate_frame_size(film_name: str, size: Size) -> None:
    if max(size) > MAX_FRAME_DIMENSION:
        raise FilmTooLargeError(
            f"The frame size of “{film_name}” is {size[0]} × {size[1]} pixels, and Errant reads "
            f"up to 8K ({MAX_FRAME_DIMENSION} pixels per side). Save a smaller copy and open that."
        )


def validate_duration(film_name: str, seconds: float) -> None:
    if seconds > MAX_DURATION_SECONDS:
        raise FilmTooLargeError(
            f"“{film_name}” is longer than {MAX_DURATION_HOURS} hours, which is the maximum that "
            "Errant reads. Split it into parts and open those."
        )


@contextmanager
def translate_read_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` from reading `path` into a `FilmError`."""
    try:
        yield
    except FileNotFoundError, NotADirectoryError:
        raise FilmMissingError(
            f"“{path}” was not found. Check the name, and that its disk is connected."
        ) from None
    except PermissionError:
        raise FilmError(
            f"Errant has no permission to read “{path}”. Allow reading it, or open a copy."
        ) from None
    except OSError as error:
        raise FilmError(
            f"“{path}” cannot be read: {error.strerror}. Check its disk and try again."
        ) from None


def open_regular_file(path: Path) -> io.FileIO:
    """Open `path` for reading. Raise `FilmError` unless it is a non-empty regular file."""
    file_status = path.stat()
    if not stat.S_ISREG(file_status.st_mode):
        raise FilmError(
            f"“{path.name}” is not a regular file. Choose a video file or a directory of images."
        )
    if file_status.st_size == 0:
        raise FilmError(f"“{path.name}” is empty. Copy or download the film again.")
    return io.FileIO(path)


def create_corrupt_film_error(path: Path) -> FilmError:
    return FilmError(
        f"“{path.name}” is incomplete or damaged, and no picture in it can be read. "
        "Copy or download the film again."
    )


def create_modified_film_error(path: Path) -> FilmError:
    return FilmError(f"“{path.name}” has changed since it was opened. Open it again.")


def _create_unrecognized_file_error(path: Path, header: bytes) -> FilmError:
    """Return the most specific error for a file that FFmpeg cannot open, from its first bytes."""
    if any(header.startswith(signature, offset) for offset, signature in _VIDEO_SIGNATURES):
        return create_corrupt_film_error(path)
    if any(marker in header for marker in _PLAYLIST_MARKERS):
        return FilmError(f"“{path.name}” is a playlist, not a video file. Open the film itself.")
    hint = " It holds a web page, as a failed download does." if b"<html" in header.lower() else ""
    return FilmError(
        f"“{path.name}” is not a video file.{hint} Choose a video file or a directory of images."
    )


def _select_video_stream(path: Path, container: InputContainer) -> VideoStream:
    """Return the largest decodable video stream, ignoring cover art and preferring non-stills."""
    video_streams = [
        stream
        for stream in container.streams.video
        if not stream.disposition & Disposition.attached_pic
    ]
    if not video_streams and container.streams.audio:
        raise FilmError(f"“{path.name}” has sound but no picture. Choose a file with video in it.")
    if not video_streams and not container.streams:
        raise create_corrupt_film_error(path)
    if not video_streams:
        raise _create_unrecognized_file_error(path, b"")
    decodable_streams = [stream for stream in video_streams if stream.codec_context is not None]
    if not decodable_streams:
        raise FilmError(
            f"“{path.name}” uses a video codec that Errant cannot decode. "
            "Save a copy as H.264 or ProRes and open that."
        )
    return max(
        decodable_streams,
        key=lambda stream: (
            stream.frames != 1,
            stream.codec_context.width * stream.codec_context.height,
        ),
    )


@contextmanager
def open_container(
    path: Path,
    create_format_error: Callable[[Path, bytes], Exception],
    extents: Sequence[FileExtent] = (),
    deep_probe: bool = False,
    accelerator: HWAccel | None = None,
) -> Iterator[InputContainer]:
    """Open a media file, or the concatenation of `extents` under the name `path`.

    `create_format_error` receives the header of a file that FFmpeg rejects. `deep_probe` also
    finds streams that start late in a container without a header.
    """
    with ExitStack() as stack:
        with translate_read_errors(path):
            file: Any = stack.enter_context(
                ExtentReader(extents) if extents else open_regular_file(path)
            )
            header = file.read(512)
            file.seek(0)
            # Hide the file name, which FFmpeg could interpret as a URL or a pattern, and allow no
            # protocols, so that it cannot open the entries of a playlist.
            file.name = "film"
            is_cineon = header.startswith(CINEON_SIGNATURES)
            try:
                container = av.open(
                    io.BytesIO(convert_cineon_to_dpx(path.name, file.read()))
                    if is_cineon
                    else file,
                    "r",
                    container_options={"protocol_whitelist": "none"}
                    | (_DEEP_PROBE_OPTIONS if deep_probe else {}),
                    hwaccel=accelerator,
                )
            except av.FFmpegError:
                raise create_format_error(path, header) from None
        yield stack.enter_context(container)


@contextmanager
def open_video_stream(
    path: Path,
    extents: Sequence[FileExtent] = (),
    stream_index: int | None = None,
    deep_probe: bool = False,
    accelerator: HWAccel | None = None,
) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Yield the container and a video stream, by default the main one, with one decoder thread."""
    with open_container(
        path, _create_unrecognized_file_error, extents, deep_probe, accelerator
    ) as container:
        streams = (stream for stream in container.streams.video if stream.index == stream_index)
        stream = next(streams, None) or _select_video_stream(path, container)
        validate_frame_size(path.name, (stream.codec_context.width, stream.codec_context.height))
        stream.codec_context.thread_count = 1
        yield container, stream


def get_plausible_pixel_aspect(header_aspect: AVRational) -> Fraction:
    """Return `header_aspect`, or 1 if it is undefined, implausible or a rounding error from 1."""
    is_plausible = header_aspect and 0.2 <= header_aspect <= 5 and abs(header_aspect - 1) > 0.005
    return Fraction(header_aspect.num, header_aspect.den) if is_plausible else Fraction(1)


def demux_packets(container: InputContainer, *streams: Stream) -> Iterator[Any]:
    """Yield the packets of `streams`, and close PyAV's iterator, which otherwise leaks memory."""
    packets: Any = container.demux(*streams)
    with closing(packets):
        yield from packets
