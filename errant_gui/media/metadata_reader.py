"""Reading of a film's `StreamMetadata` from its container and its first decodable frame."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from math import isclose
from pathlib import Path

import numpy as np
lazy import av
lazy from av.video.stream import VideoStream

from errant_gui.core.decode_overrides import AlphaMode, DecodeOverrides, TransferFunction
from errant_gui.core.errors import FilmError
from errant_gui.core.timecode import MAX_FRAME_RATE, clamp_timecode, format_frame_rate
from errant_gui.media.alpha_stream import has_alpha_stream
from errant_gui.media.audio_tracks import describe_audio_tracks
from errant_gui.media.container import get_plausible_pixel_aspect
from errant_gui.media.film_layout import resolve_segments
from errant_gui.media.frame_geometry import read_frame_geometry
from errant_gui.media.frame_headers import (
    FrameHeader,
    parse_dpx_header,
    parse_dv_header,
    parse_exr_header,
    parse_tiff_header,
)
from errant_gui.media.frame_table import FrameTable, ImageSequenceTable, SegmentedTable
from errant_gui.media.metadata import FrameView, StreamMetadata
from errant_gui.media.packet_scanner import read_timecode_tag
from errant_gui.media.packets import VideoDemuxer
from errant_gui.media.planes import has_float_samples, has_zero_alpha
from errant_gui.media.segment import Segment
from errant_gui.media.segment_scanner import locate_entry

METADATA_OVERRIDE_NAMES = ("container_metadata", "crop_flags", "stereo", "alpha", "audio_tracks")
"""The fields of `DecodeOverrides` that `attach_metadata` depends on."""

# Code points of ITU-T H.273, and FFmpeg's extension. "Linear" is absent because transcoders copy
# it from DPX files that hold video levels.
_LOG_TRANSFERS = {
    9: TransferFunction.LOG_100,
    10: TransferFunction.LOG_316,
    256: TransferFunction.V_LOG,
}
_MAX_LEADING_PACKETS = 300
_MAX_LEADING_IMAGES = 10


def _iter_packet_data(demuxer: VideoDemuxer) -> Iterator[bytes]:
    return (bytes(packet) for _, packet in islice(demuxer.iter_from_start(), _MAX_LEADING_PACKETS))


def _decode_first_frame(demuxer: VideoDemuxer) -> av.VideoFrame | None:
    for _, packet in islice(demuxer.iter_from_start(), _MAX_LEADING_PACKETS):
        if frames := demuxer.decode_packet(packet):
            return frames[0]
    return next(iter(demuxer.decode_packet(None)), None)


def _read_frame_header(demuxer: VideoDemuxer) -> FrameHeader:
    match demuxer.stream.codec_context.name:
        case "dpx":
            return parse_dpx_header(next(_iter_packet_data(demuxer), b""))
        case "exr":
            return parse_exr_header(next(_iter_packet_data(demuxer), b""))
        case "tiff":
            return parse_tiff_header(next(_iter_packet_data(demuxer), b""))
        case "dvvideo":
            return parse_dv_header(_iter_packet_data(demuxer))
    return FrameHeader()


def _detect_alpha(
    stream: VideoStream, frame: av.VideoFrame, header: FrameHeader
) -> tuple[AlphaMode, str] | None:
    """Return the default treatment of the alpha channel and its description; None without one."""
    if not has_alpha_stream(stream) and not any(part.is_alpha for part in frame.format.components):
        return None
    codec_name = stream.codec_context.name
    # Premultiplied colors, which OpenEXR has by definition, are already composited over black.
    if header.is_premultiplied or codec_name == "exr":
        return AlphaMode.IGNORE, "Premultiplied, over black"
    if codec_name == "dpx":  # Scanners store their infrared dirt map in this channel.
        return AlphaMode.IGNORE, "Ignored, as a scanner's dirt map"
    return AlphaMode.COMPOSITE, "Alpha channel, over black"


def _list_rate_warnings(stream: VideoStream, header: FrameHeader, is_image: bool) -> list[str]:
    """Return a warning if the file states two frame rates."""
    is_wrapped_dv = stream.codec_context.name == "dvvideo" and stream.container.format.name != "dv"
    if is_image:
        statements = [("film header", header.rate), ("television header", header.television_rate)]
    elif is_wrapped_dv and (rate := stream.average_rate):
        statements = [("container", Fraction(rate.num, rate.den)), ("DV header", header.rate)]
    else:
        return []
    (used_source, used_rate), (other_source, other_rate) = statements
    if not used_rate or not other_rate or isclose(used_rate, other_rate, rel_tol=0.0008):
        return []
    return [
        f"The {used_source} states {format_frame_rate(used_rate)} frames a second, and the "
        f"{other_source} {format_frame_rate(other_rate)}. The first is used unless Frame rate "
        "(--fps) is set."
    ]


def _read_metadata(
    segment: Segment, overrides: DecodeOverrides, is_image: bool
) -> StreamMetadata | None:
    """Return the metadata of `segment`, or None if its start cannot be decoded."""
    with closing(VideoDemuxer(segment)) as demuxer:
        if (frame := _decode_first_frame(demuxer)) is None:
            return None
        header = _read_frame_header(demuxer) if overrides.container_metadata else FrameHeader()
        stream = demuxer.stream
        stated_aspect = get_plausible_pixel_aspect(stream.sample_aspect_ratio)
        source_aspect = Fraction(1) if is_image else stated_aspect
        geometry = read_frame_geometry(stream, frame, overrides, source_aspect)
        codec_aspect = stream.codec_context.sample_aspect_ratio
        is_exr = stream.codec_context.name == "exr"
        detected_alpha = _detect_alpha(stream, frame, header)
        rate_warnings = _list_rate_warnings(stream, header, is_image)
        audio_descriptions, audio_warnings = describe_audio_tracks(
            segment.path, demuxer.container, overrides.audio_tracks
        )
    view = replace(geometry.view, alpha=overrides.alpha)
    descriptions = geometry.descriptions | audio_descriptions
    warnings = [*geometry.warnings, *rate_warnings, *audio_warnings]
    if overrides.container_metadata:
        transfer = header.transfer or _LOG_TRANSFERS.get(frame.color_trc)
        if has_float_samples(frame):
            transfer = transfer or TransferFunction.LINEAR
        view = replace(view, transfer=transfer, gamut_matrix=header.gamut_matrix)
        if is_exr and view.pixel_aspect is None:  # Other images hold print resolutions there.
            view = replace(view, pixel_aspect=get_plausible_pixel_aspect(codec_aspect))
    if detected_alpha:
        default_alpha, descriptions["alpha"] = detected_alpha
        if overrides.container_metadata and overrides.alpha == AlphaMode.AUTOMATIC:
            view = replace(view, alpha=default_alpha)
            if default_alpha == AlphaMode.COMPOSITE and has_zero_alpha(frame):
                warnings.append(
                    "The first frame is fully transparent. If the whole film is black, set "
                    "Transparency (--alpha) to ignore."
                )
    return StreamMetadata(view, header.rate, header.timecode, descriptions, tuple(warnings))


def _read_sequence_metadata(
    directory: Path, names: Iterable[bytes], overrides: DecodeOverrides
) -> StreamMetadata | None:
    for name in islice(names, _MAX_LEADING_IMAGES):
        try:
            segment = Segment(directory / os.fsdecode(bytes(name)))
            if metadata := _read_metadata(segment, overrides, True):
                return metadata
        except FilmError:  # `ImageSequenceSource` reports or replaces an unreadable image.
            continue
    return None


def _read_image_table_metadata(
    path: Path, frame_table: ImageSequenceTable, overrides: DecodeOverrides
) -> StreamMetadata | None:
    """Return the first directory's metadata, with a warning for each that states another rate."""
    starts = frame_table.segment_starts
    segments = resolve_segments(path, len(starts)) if starts else (Segment(path),)
    name_lists = np.split(frame_table.names.values, starts[1:])
    first, *others = (
        _read_sequence_metadata(segment.path, names, overrides)
        for segment, names in zip(segments, name_lists, strict=True)
    )
    warnings = (
        f"“{segment.path.name}” states {format_frame_rate(other.rate)} frames a second, but runs "
        "at the rate of the first reel."
        for segment, other in zip(segments[1:], others, strict=True)
        if first and other and other.rate and other.rate != first.rate
    )
    return first and replace(first, warnings=(*first.warnings, *warnings))


def attach_metadata(path: Path, frame_table: FrameTable, overrides: DecodeOverrides) -> FrameTable:
    """Return `frame_table` with the metadata of the film at `path`, resolved with `overrides`."""
    fallback = StreamMetadata(FrameView(alpha=overrides.alpha))
    if isinstance(frame_table, ImageSequenceTable):
        metadata = _read_image_table_metadata(path, frame_table, overrides) or fallback
        return replace(frame_table, metadata=metadata)
    if isinstance(frame_table, SegmentedTable):
        segments = resolve_segments(path, frame_table.segment_count)
        entries = (
            replace(
                entry,
                metadata=_read_metadata(locate_entry(segments, entry), overrides, False)
                or fallback,
            )
            for entry in frame_table.segments
        )
        return replace(frame_table, segments=tuple(entries))
    metadata = _read_metadata(Segment(path), overrides, False) or fallback
    if frame_table.metadata.timecode:  # An earlier call may have copied it into the table.
        with closing(VideoDemuxer(Segment(path))) as demuxer:
            frame_table = replace(frame_table, timecode=read_timecode_tag(demuxer))
    # Editing programs set a timecode track, and leave the tape's timecode in the frames.
    timecode = clamp_timecode(frame_table.timecode, Fraction(MAX_FRAME_RATE)) or metadata.timecode
    return replace(frame_table, metadata=metadata, timecode=timecode or frame_table.timecode)
