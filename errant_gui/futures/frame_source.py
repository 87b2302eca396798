"""Read a film frame, the frames that follow it, and their optical flow."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from errant_gui.analysis.film_import import complete_index, probe_film
from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.core.errors import ErrantError
from errant_gui.core.types import Float32Array, ImageArray, Size
from errant_gui.futures.model_client import limit_size
from errant_gui.futures.settings import PREDICTION_FRAME_COUNT
from errant_gui.media.frame_converter import resize_image
from errant_gui.media.index import FilmIndex
from errant_gui.media.reader import FilmReader
from errant_gui.project.array_cache import CorruptCacheError, ShotFlow
from errant_gui.project.film import Film
from errant_gui.slowmo.key_frames import (
    KEY_FRAME_SEARCH_RADIUS,
    find_key_frames,
    get_key_thumbnail_size,
)

MAX_DISPLAY_SIDE = 1280
"""Maximum long side, in pixels, of frames for display and for the model. Exports use full size."""
_CONTEXT_SECONDS = 0.4, 3
"""Range of the distance between a still and the frames that show its background."""


def get_context_radius(index: FilmIndex) -> int:
    return round(_CONTEXT_SECONDS[1] * index.rate)


def select_context_frames(index: FilmIndex, shot_frames: range, frame: int) -> list[int]:
    """Return the frames of `shot_frames` that `frame` is compared with, in ascending order.

    They are the shot's ends and multiples of half a second, so adjacent stills share most of them.
    """
    spacing = max(round(index.rate / 2), 1)
    radius = get_context_radius(index)
    multiples = range((frame - radius) // spacing * spacing, frame + radius + 1, spacing)
    return [
        n
        for n in sorted({*multiples, shot_frames[0], shot_frames[-1]})
        if n in shot_frames and _CONTEXT_SECONDS[0] * index.rate <= abs(n - frame) <= radius
    ]


def get_display_size(index: FilmIndex) -> Size:
    return limit_size(index.size, MAX_DISPLAY_SIDE)


def read_full_frame(path: Path, index: FilmIndex, frame: int) -> ImageArray:
    with FilmReader(path, index) as reader:
        return reader.frame(frame)


@dataclass(frozen=True)
class FrameReference:
    """A frame of a film, with the optical flow of its shot if that has been computed."""

    film: Film
    frame: int
    flow: ShotFlow | None = None

    @property
    def following_frames(self) -> range:
        """Up to `PREDICTION_FRAME_COUNT` frames after this one, within the same shot."""
        return range(self.frame + 1, self.film.get_shot_at(self.frame).frames.stop)[
            :PREDICTION_FRAME_COUNT
        ]

    @property
    def context_frames(self) -> list[int]:
        """Other frames of the shot, which reveal the figures and the background of this one."""
        shot_frames = self.film.get_shot_at(self.frame).frames
        return select_context_frames(self.film.index, shot_frames, self.frame)

    def read_with_context(
        self, read_frame: Callable[[int], ImageArray]
    ) -> tuple[ImageArray, list[ImageArray]]:
        """Return this frame and its `context_frames`, read in ascending order."""
        images = {n: read_frame(n) for n in sorted([self.frame, *self.context_frames])}
        return images.pop(self.frame), list(images.values())

    def load_following_flow(self) -> Float32Array | None:
        """Return the flow over `following_frames`, shape (n, 18, 32, 2), or None if unavailable."""
        if self.flow is not None and self.following_frames:
            first_pair = self.frame - self.flow.pairs.start
            with suppress(CorruptCacheError):  # Also raised for a missing file.
                return self.flow[first_pair : first_pair + len(self.following_frames)]
        return None

    def read_frame_pair(
        self, read_frame: Callable[[int], ImageArray]
    ) -> tuple[ImageArray, ImageArray]:
        """Return this frame and the next one that is not a duplicate of it.

        For the last frame of a shot, return the pair that ends on it.
        """
        shot_frames = self.film.get_shot_at(self.frame).frames
        if len(shot_frames) < 2:
            raise ErrantError(
                f"Frame {self.frame} of {self.film.name} is a one-frame shot, so it has no motion "
                "to transfer. Choose a frame of a longer shot."
            )
        frame = min(self.frame, shot_frames[-2])
        size = get_key_thumbnail_size(self.film.index)
        # Read in ascending order, so that the decoder seeks only once.
        nearby_frames = {
            n: read_frame(n)
            for n in range(frame - KEY_FRAME_SEARCH_RADIUS, frame + KEY_FRAME_SEARCH_RADIUS + 1)
            if n in shot_frames
        }
        first, second = find_key_frames(
            lambda n: resize_image(nearby_frames[n], size)[..., 1].copy(), frame, shot_frames
        )
        return nearby_frames[first], nearby_frames[second]


def open_image_file(path: Path) -> FrameReference:
    """Open an image file as a one-frame film."""
    index = probe_film(path, DecodeOverrides())
    if index.frames > 1:
        raise ErrantError(f"{path.name} is a film. Add it to the project with Open Film.")
    return FrameReference(Film(0, path, complete_index(path, index)), 0)
