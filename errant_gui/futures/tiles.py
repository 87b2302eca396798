"""Tile types of the Futures view: a sampled future, the film's real frames, or a heat map."""

from dataclasses import dataclass, field
from typing import ClassVar, Protocol, cast

import cv2
import numpy as np

from errant_gui.core.types import Float32Array, ImageArray, Size
from errant_gui.futures.settings import PREDICTION_FRAME_COUNT
from errant_gui.futures.warp import warp_image
from errant_gui.media.frame_converter import resize_image
from errant_gui.motion.grid import GRID_COLUMNS, GRID_ROWS, split_signs
from errant_gui.project.sub_dictionaries import describe_motion
from errant_gui.render import palette

ANIMATION_FPS = 24
ANIMATION_FRAME_OFFSETS = (
    (0.0,) * 5
    + tuple(PREDICTION_FRAME_COUNT * step / 24 for step in range(1, 25))
    + (float(PREDICTION_FRAME_COUNT),) * 7
)
"""Frame offset from the source image at each frame of the looping animation.

It holds at 0, advances, holds at the end and restarts. Reversing would hide the motion's direction.
"""

_FILMED_COLOR = "#e4efff"
_MAGMA_COLORMAP = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], cv2.COLORMAP_MAGMA)[
    0, :, ::-1
]


class FutureAnimation(Protocol):
    """Interface of `FigureAnimation`, whose module is too slow to import here."""

    def compute_flows(self, frame_count: int) -> list[Float32Array]: ...
    def render_frame(self, still: ImageArray, frame_offset: float) -> ImageArray: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class FuturesTile:
    """Base tile that shows the RGB image `still` without motion."""

    still: ImageArray = field(repr=False)
    title: str
    number: int | None = None
    """Number that selects the tile and that appears in its exported filename."""
    label: str = ""
    """`number` as formatted in the caption."""
    color: str = palette.TEXT_COLOR
    kind: ClassVar[str] = ""

    @property
    def aspect(self) -> float:
        return float(self.still.shape[1] / self.still.shape[0])

    @property
    def flow_grids(self) -> Float32Array | None:
        """Flow between consecutive frames, of shape (n, 18, 32, 2), or None if it is unknown."""
        return None

    def render_base_image(self, size: Size) -> ImageArray:
        return cast(ImageArray, resize_image(self.still, size))

    def render_frame(self, base_image: ImageArray, frame_offset: float) -> ImageArray:
        """Return the image at `frame_offset`, at the size of `base_image`."""
        return base_image


@dataclass(frozen=True, eq=False, kw_only=True)
class Future(FuturesTile):
    """One possible motion of the image `still`."""

    flow: Float32Array = field(repr=False)
    """Initial velocity (rows, columns, 2) over the image, in pixels per frame at a width of 960."""
    animation: FutureAnimation | None = field(default=None, repr=False)
    """Motion of the still's figures. If it is None, the whole image is warped along `flow`."""
    origin: str = ""
    """ASCII description of the model and settings, for the metadata of exported files."""
    color: str = palette.SYNTHETIC_COLOR
    kind = "synthetic"

    @property
    def flow_grids(self) -> Float32Array:
        if self.animation:
            flows = self.animation.compute_flows(PREDICTION_FRAME_COUNT)
            return np.array([_resize_to_grid(flow) for flow in flows])
        return np.repeat(_resize_to_grid(self.flow)[None], PREDICTION_FRAME_COUNT, axis=0)

    def render_frame(self, base_image: ImageArray, frame_offset: float) -> ImageArray:
        if self.animation:
            return self.animation.render_frame(base_image, frame_offset)
        return warp_image(base_image, self.flow, frame_offset)

    def picture(self, ahead: float = 1) -> ImageArray:
        """Return the synthetic frame `ahead` frames after `still`, at the same size."""
        return self.render_frame(self.still, ahead)


@dataclass(frozen=True, eq=False, kw_only=True)
class FilmedTile(FuturesTile):
    """Tile that plays a film frame and the frames that follow it in its shot."""

    following_images: tuple[ImageArray, ...] = ()
    measured_flow: Float32Array | None = None
    color: str = _FILMED_COLOR
    kind = "real"

    @property
    def flow_grids(self) -> Float32Array | None:
        return self.measured_flow

    def render_frame(self, base_image: ImageArray, frame_offset: float) -> ImageArray:
        frame_count = min(round(frame_offset), len(self.following_images))
        size = base_image.shape[1], base_image.shape[0]
        return (
            cast(ImageArray, resize_image(self.following_images[frame_count - 1], size))
            if frame_count
            else base_image
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class HeatMap(FuturesTile):
    """Tile that draws `values`, of shape (rows, columns) in [0, 1], over the darkened image."""

    values: Float32Array = field(repr=False)
    origin: str = ""

    def render_base_image(self, size: Size) -> ImageArray:
        values = cv2.resize(self.values, size, interpolation=cv2.INTER_CUBIC).clip(0, 1)
        gray = cv2.cvtColor(super().render_base_image(size), cv2.COLOR_RGB2GRAY)[
            ..., None
        ] / np.float32(255)
        colored = _MAGMA_COLORMAP[(values * 230).astype(np.uint8)] * (0.7 + 0.3 * gray)
        return np.asarray(colored + (255 - colored) * 0.38 * gray, np.uint8)


def _resize_to_grid(flow: Float32Array) -> Float32Array:
    return cast(
        Float32Array, cv2.resize(flow, (GRID_COLUMNS, GRID_ROWS), interpolation=cv2.INTER_AREA)
    )


def compute_motion_pattern(flow: Float32Array) -> Float32Array:
    """Return the rightward, leftward, downward and upward speeds of `flow`, shape (18, 32, 4)."""
    return split_signs(_resize_to_grid(flow)[None]).reshape(GRID_ROWS, GRID_COLUMNS, 4)


def describe_flow(flow: Float32Array) -> str:
    return describe_motion(compute_motion_pattern(flow)) if flow.any() else "No movement"


def blend_green_magenta(base_image: ImageArray, moved_image: ImageArray) -> ImageArray:
    """Overlay two frames in green and magenta, as Xue et al. do. Equal pixels appear gray."""
    before, after = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (base_image, moved_image))
    return cast(ImageArray, cv2.merge([after, before, after]))
