"""Offscreen rendering of scenes to images and video, identical to the window's rendering.

Call these on the main thread of a process with no visible canvas, such as an export process.
"""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

from errant_gui.core.errors import ErrantError
from errant_gui.core.types import Size
from errant_gui.media.writer import VideoTiming, encode_video
from errant_gui.render.gl.offscreen import OffscreenRenderer
from errant_gui.render.qt.application import ensure_qt_application
from errant_gui.render.qt.text_atlas import build_text_atlas
from errant_gui.render.scene import Scene


def create_offscreen_renderer(size: Size) -> OffscreenRenderer:
    """Return a renderer that supports captions. The caller must close it."""
    ensure_qt_application()
    return OffscreenRenderer(size, build_text_atlas)


def encode_scenes(
    path: Path, scenes: Iterable[Scene], frame_rate: Fraction, comment: str | None = None
) -> None:
    """Stream `scenes` of one size to `path` as H.264 in MP4. The write is not atomic."""
    remaining_scenes = iter(scenes)
    first_scene = next(remaining_scenes, None)
    if first_scene is None:
        raise ErrantError("There are no frames to write.")
    with create_offscreen_renderer(first_scene.size) as renderer:
        encode_video(
            path,
            map(renderer.render_rgba, chain([first_scene], remaining_scenes)),
            VideoTiming(frame_rate),
            comment=comment,
        )
