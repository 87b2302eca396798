"""Compositing of alpha channels over black."""

import shutil
import struct

import av
import numpy as np
import pytest

from errant_gui.core.decode_overrides import AlphaMode, DecodeOverrides
from errant_gui.media.indexer import build_index
from errant_gui.media.reader import FilmReader
from tests.media.assertions import read_and_verify_film
from tests.media.report_inputs.container import (
    draw_transparent_frames,
    save_frames,
    write_webm_alpha,
)

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg command")


def assert_composited(path):
    index, frames = read_and_verify_film(path)
    assert index.detected["alpha"] == "Alpha channel, over black"
    assert frames[-1][32, 32].max() <= 4
    assert frames[-1][32, 80].tolist() == pytest.approx([100] * 3, abs=6)
    opaque_index, opaque_frames = read_and_verify_film(path, alpha=AlphaMode.IGNORE)
    assert opaque_frames[-1][32, 32].tolist() == pytest.approx([0, 200, 0], abs=8)
    assert np.abs(opaque_frames[-1][80:].astype(int) - frames[-1][80:]).max() <= 1
    assert opaque_index.key != index.key


def test_vp9_alpha_is_composited_except_in_released_projects(tmp_path):
    path = write_webm_alpha(tmp_path)
    assert_composited(path)
    with FilmReader(path, build_index(path, DecodeOverrides()), threads=True) as reader:
        assert max(frame[32, 32].max() for frame in reader.frames(range(4))) <= 4
    _, frames = read_and_verify_film(path, container_metadata=False)
    assert frames[3][32, 32].tolist() == pytest.approx([0, 200, 0], abs=8)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("film.webm", "-c:v libvpx -pix_fmt yuva420p -auto-alt-ref 0 -b:v 2M"),
        ("film.mov", "-c:v prores_ks -profile:v 4444 -pix_fmt yuva444p10le"),
        ("film.mov", "-c:v qtrle"),
        ("film.mkv", "-c:v ffv1 -pix_fmt yuva422p"),
        ("frame%d.png", "-pix_fmt rgba64be"),
    ],
)
def test_alpha_is_composited(tmp_path, name, options):
    path = save_frames(tmp_path / name, draw_transparent_frames(3), options)
    assert_composited(tmp_path if "%" in name else path)


def test_seek_skips_key_frame_whose_alpha_is_not_a_key_frame(tmp_path):
    source = draw_transparent_frames(20)
    options = "-c:v libvpx -pix_fmt yuva420p -auto-alt-ref 0 -b:v 2M -deadline realtime -g"
    with (
        av.open(str(save_frames(tmp_path / "color.webm", source, f"{options} 8"))) as color_input,
        av.open(str(save_frames(tmp_path / "alpha.webm", source, f"{options} 99"))) as alpha_input,
        av.open(str(tmp_path / "film.mkv"), "w") as output,
    ):
        stream = output.add_stream_from_template(color_input.streams.video[0])
        stream.metadata["alpha_mode"] = "1"
        for packet, alpha_packet in zip(color_input.demux(), alpha_input.demux(), strict=True):
            if packet.size:
                packet.set_sidedata(alpha_packet.get_sidedata("matroska_block_additional"))
                packet.stream = stream
                output.mux(packet)
    _, frames = read_and_verify_film(tmp_path / "film.mkv")
    assert max(frame[32, 32].max() for frame in frames) <= 4


def test_zero_alpha_warning_names_option(tmp_path):
    frames = [frame * np.uint8([1, 1, 1, 0]) for frame in draw_transparent_frames(2)]
    path = save_frames(tmp_path / "film.mkv", frames, "-c:v ffv1")
    (warning,) = build_index(path, DecodeOverrides()).warnings
    assert "--alpha" in warning


def write_tiff(path, byte_order, extra_samples):
    """Write 64 × 64 pixels of RGBA (100, 100, 100, 128), with the tag ExtraSamples."""
    pixels = bytes([100, 100, 100, 128]) * 64**2
    tags = {256: 64, 257: 64, 258: 8, 259: 1, 262: 2, 273: 8, 277: 4, 278: 64, 279: len(pixels)}
    tags[338] = extra_samples
    path.write_bytes(
        (b"II" if byte_order == "<" else b"MM")
        + struct.pack(f"{byte_order}HI", 42, 8 + len(pixels))
        + pixels
        + struct.pack(f"{byte_order}H", len(tags))
        + b"".join(struct.pack(f"{byte_order}HHIH2x", tag, 3, 1, tags[tag]) for tag in tags)
        + bytes(4)
    )


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize(("extra_samples", "expected_level"), [(1, 100), (2, 50)])
def test_tiff_is_composited_once(tmp_path, byte_order, extra_samples, expected_level):
    for number in range(2):
        write_tiff(tmp_path / f"frame{number}.tif", byte_order, extra_samples)
    _, frames = read_and_verify_film(tmp_path)
    assert frames[0][32, 32].tolist() == pytest.approx([expected_level] * 3, abs=1)
