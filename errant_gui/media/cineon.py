"""Conversion of Cineon images to DPX, which has the same sample layout and an FFmpeg decoder."""

import struct

from errant_gui.core.errors import FilmError
lazy from errant_gui.media.frame_headers import (
    DPX_FILM_RATE_OFFSET,
    DPX_HEADER_BYTES,
    DPX_PRINTING_DENSITY,
)

CINEON_SIGNATURES = (b"\x80\x2a\x5f\xd7", b"\xd7\x5f\x2a\x80")
_GENERIC_HEADER_BYTES = 1024
_RATE_OFFSET = 1072
# Channel count, bit depth, pixel interleave, and left-justified samples in 32-bit words.
_SUPPORTED_LAYOUT = {193: 3, 198: 10, 680: 0, 681: 5}
_DPX_RGB_DESCRIPTOR = 50


def convert_cineon_to_dpx(file_name: str, data: bytes) -> bytes:
    """Return the Cineon file `data` as a DPX file. Raise `FilmError` unless it is 10-bit RGB."""
    if len(data) < _GENERIC_HEADER_BYTES or any(
        data[offset] != value for offset, value in _SUPPORTED_LAYOUT.items()
    ):
        raise FilmError(
            f"“{file_name}” is not a Cineon file with interleaved 10-bit RGB samples. "
            "Save the scan as DPX and open that."
        )
    byte_order = ">" if data.startswith(CINEON_SIGNATURES[0]) else "<"
    (image_offset,) = struct.unpack_from(f"{byte_order}I", data, 4)
    width, height = struct.unpack_from(f"{byte_order}2I", data, 200)
    samples = data[image_offset:]
    header = bytearray(DPX_HEADER_BYTES)
    file_fields = 0x53445058, DPX_HEADER_BYTES, b"V1.0", DPX_HEADER_BYTES + len(samples)
    struct.pack_into(f"{byte_order}2I8sI", header, 0, *file_fields)
    struct.pack_into(f"{byte_order}2H2I", header, 768, 0, 1, width, height)
    # Descriptor, transfer, colorimetry, bit depth, packing, encoding and data offset.
    element_fields = _DPX_RGB_DESCRIPTOR, DPX_PRINTING_DENSITY, DPX_PRINTING_DENSITY, 10, 1, 0
    struct.pack_into(f"{byte_order}4B2HI", header, 800, *element_fields, DPX_HEADER_BYTES)
    if min(image_offset, len(data)) >= _RATE_OFFSET + 4:
        struct.pack_into("4s", header, DPX_FILM_RATE_OFFSET, data[_RATE_OFFSET : _RATE_OFFSET + 4])
    return bytes(header) + samples
