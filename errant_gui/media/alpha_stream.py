"""Decoding of the alpha channel of VP8 and VP9, which WebM stores as a second bitstream."""

from contextlib import suppress
from typing import Any

lazy import av
lazy from av.video.stream import VideoStream

from errant_gui.media.packets import Packet

_ALPHA_BLOCK_ID = (1).to_bytes(8)


def _get_alpha_data(packet: Packet) -> bytes:
    if not packet.has_sidedata("matroska_block_additional"):
        return b""
    side_data = bytes(packet.get_sidedata("matroska_block_additional"))
    return side_data[len(_ALPHA_BLOCK_ID) :] if side_data.startswith(_ALPHA_BLOCK_ID) else b""


def has_alpha_stream(stream: VideoStream) -> bool:
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    return stream.codec_context.name in ("vp8", "vp9") and tags.get("alpha_mode") == "1"


def has_alpha_dependency(packet: Packet, codec_name: str) -> bool:
    """Return whether `packet` has alpha data that refers to earlier frames.

    The two bitstreams are encoded separately, so a key packet need not hold an alpha key frame.
    """
    if codec_name not in ("vp8", "vp9") or not (data := _get_alpha_data(packet)):
        return False
    # VP8's frame type; VP9's show_existing_frame and frame_type, in profiles 0 to 2.
    return bool(data[0] & (0x01 if codec_name == "vp8" else 0x0C))


class AlphaStreamDecoder:
    """Decoder that keeps the alpha frames of recent packets in `frames`, keyed by their PTS."""

    def __init__(self, codec_name: str) -> None:
        self._codec = av.CodecContext.create(codec_name, "r")
        self._codec.thread_count = 1
        self.frames: dict[int, Any] = {}

    def decode_packet(self, packet: Packet) -> None:
        if data := _get_alpha_data(packet):
            with suppress(av.FFmpegError):  # A frame with corrupt alpha data is opaque.
                for frame in self._codec.decode(av.Packet(data)):
                    self.frames[packet.pts] = frame

    def discard_frames(self, pts: int, retained_count: int) -> None:
        """Discard the frames before `pts`, except the last `retained_count`."""
        for earlier_pts in sorted(key for key in self.frames if key < pts)[:-retained_count]:
            del self.frames[earlier_pts]
