"""Parsers for the header fields of DPX, OpenEXR, TIFF and DV frames that FFmpeg does not report.

The layouts are those of SMPTE 268M, the OpenEXR file layout, TIFF 6.0 and IEC 61834. An undefined
or invalid field is returned as None.
"""

import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from errant_gui.core.decode_overrides import TransferFunction
from errant_gui.core.errors import ErrantError
from errant_gui.core.timecode import format_timecode, parse_frame_rate, parse_timecode
from errant_gui.media.metadata import GamutMatrix

DPX_HEADER_BYTES = 2048
DPX_TRANSFER_OFFSET = 801
DPX_FILM_RATE_OFFSET = 1724
DPX_PRINTING_DENSITY = 1
_DPX_TIMECODE_OFFSET = 1920
_DPX_TELEVISION_RATE_OFFSET = 1940
# Printing density, logarithmic and ADX. "Linear" (2) is what most programs write for video levels.
_DPX_LOG_TRANSFERS = (DPX_PRINTING_DENSITY, 3, 13)
_BT709_CHROMATICITIES = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329)
_DROP_FRAME_FLAG = 0x40
_DV_BLOCK_BYTES = 80
_DV_SEQUENCE_BYTES = 150 * _DV_BLOCK_BYTES
_DV_MAX_FRAME_BYTES = 12 * _DV_SEQUENCE_BYTES
_DV_TIMECODE_PACK = 0x13
# Each of the two subcode blocks has a 3-byte ID, then six 8-byte groups that end in a 5-byte pack.
_DV_PACK_OFFSETS = [
    block * _DV_BLOCK_BYTES + 6 + 8 * group for block in (1, 2) for group in range(6)
]
_TIFF_ENTRY_BYTES = 12
_TIFF_ASSOCIATED_ALPHA_ENTRY = (338, 3, 1, 1)
"""Tag (ExtraSamples), type (SHORT), count and value of the entry for premultiplied alpha."""
_NTSC_RATE = Fraction(30000, 1001)


@dataclass(frozen=True)
class FrameHeader:
    """Fields of a frame's header. `television_rate` is set only if it contradicts `rate`."""

    rate: Fraction | None = None
    television_rate: Fraction | None = None
    timecode: str | None = None
    transfer: TransferFunction | None = None
    gamut_matrix: GamutMatrix | None = None
    is_premultiplied: bool = False


def _parse_rate(value: float) -> Fraction | None:
    try:
        return parse_frame_rate(f"{value:.3f}")
    except ErrantError:
        return None


def _decode_timecode(packed: int, rate: Fraction | None) -> str | None:
    """Format a SMPTE 12M timecode: BCD digits from hours in the top byte to frames, with flags."""
    digits = f"{packed & 0x3F7F7F3F:08x}"
    hours, minutes, seconds, frames = (digits[index : index + 2] for index in range(0, 8, 2))
    if not digits.isdecimal() or hours > "23" or max(minutes, seconds) > "59":
        return None
    # The bit has no defined meaning at other rates, and PAL camcorders set it.
    is_drop_frame = packed & _DROP_FRAME_FLAG and rate in (_NTSC_RATE, 2 * _NTSC_RATE)
    return f"{hours}:{minutes}:{seconds}{';' if is_drop_frame else ':'}{frames}"


def parse_dpx_header(data: bytes) -> FrameHeader:
    """Parse a DPX file of either byte order. The film header's rate takes precedence."""
    if len(data) <= DPX_TRANSFER_OFFSET:
        return FrameHeader()
    byte_order = ">" if data.startswith(b"SDPX") else "<"
    transfer = TransferFunction.CINEON if data[DPX_TRANSFER_OFFSET] in _DPX_LOG_TRANSFERS else None
    (image_offset,) = struct.unpack_from(f"{byte_order}I", data, 4)
    if min(image_offset, len(data)) < DPX_HEADER_BYTES:  # No film and television headers.
        return FrameHeader(transfer=transfer)
    film_rate, television_rate = (
        _parse_rate(*struct.unpack_from(f"{byte_order}f", data, offset))
        for offset in (DPX_FILM_RATE_OFFSET, _DPX_TELEVISION_RATE_OFFSET)
    )
    rate = film_rate or television_rate
    (packed_timecode,) = struct.unpack_from(f"{byte_order}I", data, _DPX_TIMECODE_OFFSET)
    return FrameHeader(
        rate,
        television_rate if television_rate != rate else None,
        # Programs that do not set the field fill it with zeros.
        _decode_timecode(packed_timecode, rate) if packed_timecode else None,
        transfer,
    )


def _iter_exr_attributes(data: bytes) -> Iterator[tuple[tuple[bytes, bytes], bytes]]:
    """Yield ((name, type name), value) for each attribute of the first part."""
    position = 8
    with suppress(ValueError, IndexError, struct.error):  # A truncated header.
        while data[position]:
            name_end = data.index(0, position)
            type_end = data.index(0, name_end + 1)
            (size,) = struct.unpack_from("<I", data, type_end + 1)
            key = data[position:name_end], data[name_end + 1 : type_end]
            position = type_end + 5 + size
            yield key, data[type_end + 5 : position]


def _compute_gamut_matrix(chromaticities: tuple[float, ...]) -> GamutMatrix | None:
    """Return the matrix from RGB with `chromaticities` to BT.709 RGB, which keeps white neutral.

    `chromaticities` holds x and y of red, green, blue and white.
    """
    if np.allclose(chromaticities, _BT709_CHROMATICITIES, atol=0.001):
        return None
    to_xyz = []
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        for coordinates in (_BT709_CHROMATICITIES, chromaticities):
            x, y = np.reshape(coordinates, (4, 2)).T
            xyz = np.array([x, y, 1 - x - y])
            to_xyz.append(xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3]))
        matrix = np.linalg.solve(*to_xyz)
        matrix /= matrix.sum(axis=1, keepdims=True)
        if np.isfinite(matrix).all():
            return tuple(map(tuple, matrix.round(5).tolist()))
    return None


def parse_exr_header(data: bytes) -> FrameHeader:
    """Parse the standard attributes framesPerSecond, timeCode and chromaticities."""
    attributes = dict(_iter_exr_attributes(data))

    def unpack_attribute(name: bytes, type_name: bytes, layout: str) -> tuple[int, ...]:
        value = attributes.get((name, type_name), b"")
        return struct.unpack(layout, value) if len(value) == struct.calcsize(layout) else ()

    numerator, denominator = unpack_attribute(b"framesPerSecond", b"rational", "<iI") or (0, 0)
    rate = _parse_rate(numerator / denominator) if denominator else None
    timecode_words = unpack_attribute(b"timeCode", b"timecode", "<II")
    chromaticities = unpack_attribute(b"chromaticities", b"chromaticities", "<8f")
    return FrameHeader(
        rate,
        timecode=_decode_timecode(timecode_words[0], rate) if timecode_words else None,
        gamut_matrix=_compute_gamut_matrix(chromaticities) if chromaticities else None,
    )


def _parse_dv_timecode(frame: bytes, rate: Fraction) -> str | None:
    """Return the most frequent copy of the timecode in the subcode, which dropouts may corrupt."""
    packs = (
        frame[sequence_start + offset : sequence_start + offset + 5]
        for sequence_start in range(0, len(frame) - 3 * _DV_BLOCK_BYTES, _DV_SEQUENCE_BYTES)
        for offset in _DV_PACK_OFFSETS
    )
    timecodes = (
        _decode_timecode(int.from_bytes(pack[1:], "little"), rate)
        for pack in packs
        if pack[0] == _DV_TIMECODE_PACK
    )
    counts = Counter(filter(None, timecodes))
    return max(counts, key=counts.__getitem__, default=None)


def parse_dv_header(frames: Iterable[bytes]) -> FrameHeader:
    """Return the rate and the start timecode, counted back from the first frame that has one."""
    stated_rate = None
    for frame_number, frame in enumerate(frames):
        is_625_lines = int.from_bytes(frame[3:4]) & 0x80
        rate = Fraction(25) if is_625_lines else _NTSC_RATE
        # DVCPRO 50 and HD, whose frames are larger, have further rates that the flag does not tell.
        stated_rate = rate if len(frame) <= _DV_MAX_FRAME_BYTES else None
        if timecode := _parse_dv_timecode(frame, rate):
            with suppress(ErrantError):
                start_frame = max(parse_timecode(timecode, rate) - frame_number, 0)
                start_timecode = format_timecode(start_frame, rate, ";" in timecode)
                return FrameHeader(stated_rate, timecode=start_timecode)
    return FrameHeader(stated_rate)


def parse_tiff_header(data: bytes) -> FrameHeader:
    """Return the fields of the first image file directory in `data`."""
    byte_order = "<" if data.startswith(b"II") else ">"
    with suppress(struct.error):
        (offset,) = struct.unpack_from(f"{byte_order}I", data, 4)
        (entry_count,) = struct.unpack_from(f"{byte_order}H", data, offset)
        entries = (
            struct.unpack_from(f"{byte_order}HHIH", data, offset + 2 + _TIFF_ENTRY_BYTES * index)
            for index in range(entry_count)
        )
        return FrameHeader(is_premultiplied=_TIFF_ASSOCIATED_ALPHA_ENTRY in entries)
    return FrameHeader()
