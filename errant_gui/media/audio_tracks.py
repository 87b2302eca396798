"""Selection of the audio streams to play: one stream, or mono streams that form one layout."""

import re
from dataclasses import dataclass
from math import sqrt
from pathlib import Path

import numpy as np
lazy from av.audio.stream import AudioStream
lazy from av.container import InputContainer
lazy from av.stream import Disposition

from errant_gui.core.errors import FilmError
from errant_gui.core.types import Float32Array

_MINUS_3_DB = sqrt(0.5)
# (left, right) gains of the ITU-R BS.775 downmix, by FFmpeg's channel name.
_CHANNEL_GAINS = {
    "FL": (1, 0),
    "FR": (0, 1),
    "FC": (_MINUS_3_DB, _MINUS_3_DB),
    "LFE": (0, 0),
    "BC": (0.5, 0.5),
}
_CHANNEL_GAINS |= dict.fromkeys(("SL", "BL", "FLC"), (_MINUS_3_DB, 0))
_CHANNEL_GAINS |= dict.fromkeys(("SR", "BR", "FRC"), (0, _MINUS_3_DB))
_DOWNMIX_CHANNELS = {"DL": "FL", "DR": "FR"}
_TITLE_PATTERNS = {
    "FL": "l|fl|lt|(front )?left( front| total)?",
    "FR": "r|fr|rt|(front )?right( front| total)?",
    "FC": "c|fc|(front )?cent(er|re)",
    "LFE": "lfe|sub(woofer)?",
    "SL": "ls|lss|sl|left surround|(surround|side) left",
    "SR": "rs|rss|sr|right surround|(surround|side) right",
    "BL": "lrs|bl|left rear( surround)?|(rear|back) left",
    "BR": "rrs|br|right rear( surround)?|(rear|back) right",
}
# The order of SMPTE 2035, by stream count.
_DEFAULT_CHANNELS = {
    2: ("FL", "FR"),
    6: ("FL", "FR", "FC", "LFE", "SL", "SR"),
    8: ("FL", "FR", "FC", "LFE", "SL", "SR", "BL", "BR"),
}
_UNDEFINED_LANGUAGES = (None, "", "und")


@dataclass(frozen=True)
class AudioTrackLayout:
    """Streams that play together. If there are several, `channel_names` has an entry for each."""

    streams: tuple[AudioStream, ...]
    channel_names: tuple[str, ...] = ()
    # Whether the file allows another reading, such as stereo pairs in place of 5.1.
    is_ambiguous: bool = False

    @property
    def channel_count(self) -> int:
        return len(self.channel_names) or self.streams[0].codec_context.channels

    def compute_gains(self, output_channel_count: int) -> Float32Array:
        """Return a matrix of shape (streams, 1 or 2) that downmixes without clipping."""
        gains = np.array([_CHANNEL_GAINS[name] for name in self.channel_names], np.float32)
        gains /= max(float(gains.sum(axis=0).max()), 1)
        return gains if output_channel_count == 2 else gains.mean(axis=1, keepdims=True)


def _is_decodable(stream: AudioStream) -> bool:
    return bool(stream.codec_context and stream.codec_context.rate)


def _get_title(stream: AudioStream) -> str:
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    return (tags.get("title") or tags.get("name") or tags.get("track_name") or "").strip().lower()


def _get_channel_label(stream: AudioStream) -> str | None:
    """Return the speaker that the title or the channel layout names. Plain mono gives "FC"."""
    title = _get_title(stream)
    title_matches = (name for name, text in _TITLE_PATTERNS.items() if re.fullmatch(text, title))
    name = next(title_matches, stream.codec_context.layout.channels[0].name)
    name = _DOWNMIX_CHANNELS.get(name, name)
    return name if name in _CHANNEL_GAINS else None


def _get_program_key(stream: AudioStream) -> tuple[object, ...]:
    """Return the properties that all channels of one mix share."""
    codec = stream.codec_context
    language = None if stream.language in _UNDEFINED_LANGUAGES else stream.language
    return (
        codec.channels,
        codec.name,
        codec.rate,
        language,
        stream.disposition & ~Disposition.default,
    )


def _find_labeled_layout(streams: list[AudioStream]) -> AudioTrackLayout | None:
    """Return the streams before the first missing or repeated label, if they have both sides."""
    names: list[str] = []
    for name in map(_get_channel_label, streams):
        if name is None or name in names:
            break
        names.append(name)
    has_both_sides = {"FL", "FR"} <= set(names)
    return AudioTrackLayout(tuple(streams[: len(names)]), tuple(names)) if has_both_sides else None


def _create_unlabeled_layout(streams: list[AudioStream]) -> AudioTrackLayout:
    names = _DEFAULT_CHANNELS.get(len(streams), ("FC",) * len(streams))
    return AudioTrackLayout(tuple(streams), names if len(streams) > 1 else ())


def _detect_layout(streams: list[AudioStream]) -> AudioTrackLayout:
    default_stream = max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))
    single_layout = AudioTrackLayout((default_stream,))
    key = _get_program_key(default_stream)
    group = [stream for stream in streams if _get_program_key(stream) == key]
    if single_layout.channel_count != 1 or len(group) == 1:
        return single_layout
    if labeled_layout := _find_labeled_layout(group):
        return labeled_layout
    # Masters store channels as lossless streams with numbered titles or none. Lossy mono streams,
    # and those with titles of their own, are dubs and commentaries.
    titles = {re.sub(r"\d+", "", _get_title(stream)) for stream in group}
    if default_stream.codec_context.codec.lossy or len(titles) > 1:
        return single_layout
    # In broadcast files with 4, 8 or 16 streams, only the first pair is certain to be one mix.
    layout = _create_unlabeled_layout(group if len(group) == 6 else group[:2])
    return AudioTrackLayout(layout.streams, layout.channel_names, len(group) > 2)


def select_audio_tracks(
    path: Path, container: InputContainer, track_numbers: str | None = None
) -> AudioTrackLayout | None:
    """Return the streams to play, or None if no audio stream can be decoded.

    `track_numbers` is a value of `DecodeOverrides.audio_tracks`, which replaces the detection.
    """
    streams = list(filter(_is_decodable, container.streams.audio))
    if not streams:
        return None
    if track_numbers is None:
        return _detect_layout(streams)
    numbers = [int(text) for text in track_numbers.split(",")]
    if max(numbers) > len(streams):
        raise FilmError(
            f"“{path.name}” has no audio track {max(numbers)}. "
            f"Set Audio tracks (--audio-tracks) to numbers from 1 to {len(streams)}."
        )
    selected = [streams[number - 1] for number in numbers]
    if len(selected) > 1 and any(stream.codec_context.channels != 1 for stream in selected):
        raise FilmError(
            f"Audio tracks {track_numbers} of “{path.name}” are not all mono, so they cannot form "
            "one layout. Set Audio tracks (--audio-tracks) to one of them."
        )
    layout = _find_labeled_layout(selected)
    is_fully_labeled = layout and len(layout.streams) == len(selected)
    return layout if is_fully_labeled else _create_unlabeled_layout(selected)


def describe_audio_tracks(
    path: Path, container: InputContainer, track_numbers: str | None
) -> tuple[dict[str, str], list[str]]:
    """Validate `track_numbers`, and return the description of the detected layout and warnings."""
    select_audio_tracks(path, container, track_numbers)
    streams = list(filter(_is_decodable, container.streams.audio))
    if len(streams) < 2:
        return {}, []
    layout = _detect_layout(streams)
    indices = [stream.index for stream in streams]
    numbers = ", ".join(str(indices.index(stream.index) + 1) for stream in layout.streams)
    if layout.channel_names:
        layout_name = "stereo" if layout.channel_count == 2 else "surround"
        description = f"Tracks {numbers} of {len(streams)}, as {layout_name}"
    else:
        language = layout.streams[0].language
        suffix = "" if language in _UNDEFINED_LANGUAGES else f" ({language})"
        description = f"Track {numbers} of {len(streams)}{suffix}"
    warnings = []
    if layout.is_ambiguous and track_numbers is None:
        warnings.append(
            f"The mono audio tracks are not labelled, so tracks {numbers} are played together. "
            "To hear others, set Audio tracks (--audio-tracks)."
        )
    return {"audio_tracks": description}, warnings
