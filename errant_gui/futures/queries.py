"""Requests and results of the Futures view, and the handler for each of its modes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

import numpy as np
from cachetools import LRUCache

from errant_gui.analysis.frame_cache import FrameCache
from errant_gui.analysis.shot_results import ShotAnalysis
from errant_gui.core.types import Float32Array, ImageArray
from errant_gui.futures.frame_source import FrameReference, get_display_size
from errant_gui.futures.model_client import JobRunner
from errant_gui.futures.predictor import NOTHING_MOVES_MESSAGE, StillPredictor
from errant_gui.futures.scene import FuturesContent
from errant_gui.futures.settings import FuturesOverlay, FuturesSettings
from errant_gui.futures.tiles import FilmedTile, Future, FuturesTile, HeatMap
from errant_gui.project.film import Film

_FRAME_CACHE_BYTES = 80 << 20
_MIN_SPEED_SCALE = 1.0
"""Minimum divisor of a map of measured speeds, in grid units. Slower motion is mostly grain."""


class FuturesMode(StrEnum):
    """Mode of the Futures view. The values are the labels of its buttons."""

    SAMPLES = "Samples"
    MOBILITY = "Where"
    STEER = "Steer"
    ANALOGY = "Analogy"
    SUB_DICTIONARIES = "Animate"
    FEATURES = "Features"


@dataclass(frozen=True)
class FuturesViewState:
    """The user's selections in the Futures view."""

    mode: FuturesMode = FuturesMode.SAMPLES
    settings: FuturesSettings = FuturesSettings()  # noqa: RUF009
    selected_number: int | None = None
    """Number of the tile that is enlarged or steered."""
    parent_samples: tuple[int, ...] = ()
    steering_offsets: tuple[float, ...] = ()
    scale_index: int = 0
    """Pyramid scale of the feature maps, where 0 is the finest."""
    motion_source: FrameReference | None = None
    """Frame whose motion an analogy transfers."""
    image_file: FrameReference | None = None
    """Image file that is used instead of the frame at the playhead."""

    @property
    def can_go_back(self) -> bool:
        return self.step_back() != self

    def step_back(self) -> FuturesViewState:
        """Return the previous state: leave steering, else deselect, else drop the last parent."""
        if self.mode is FuturesMode.STEER:
            return self.switch_mode(FuturesMode.SAMPLES)
        if self.selected_number is not None:
            return replace(self, selected_number=None)
        return (
            replace(self, parent_samples=self.parent_samples[:-1])
            if self.mode is FuturesMode.SAMPLES
            else self
        )

    def switch_mode(self, mode: FuturesMode) -> FuturesViewState:
        """Return the state in `mode`. Only SAMPLES and STEER share tile numbers and a selection."""
        keeps_selection = {self.mode, mode} == {FuturesMode.SAMPLES, FuturesMode.STEER}
        return replace(
            self, mode=mode, selected_number=self.selected_number if keeps_selection else None
        )

    def replace_settings(self, settings: FuturesSettings) -> FuturesViewState:
        view_state = replace(self, settings=settings)
        if settings.seed != self.settings.seed or settings.adapted != self.settings.adapted:
            # The parent indices refer to the previous samples.
            return replace(view_state, parent_samples=())
        return (
            view_state
            if settings.samples == self.settings.samples
            else replace(view_state, selected_number=None)
        )


@dataclass(frozen=True)
class FuturesRequest:
    """All inputs that determine what the Futures view shows."""

    view_state: FuturesViewState
    playhead: FrameReference
    analysis: ShotAnalysis | None
    adaptation: bytes | None
    is_playing: bool

    @property
    def source_frame(self) -> FrameReference:
        return self.view_state.image_file or self.playhead

    @property
    def predictor_key(self) -> tuple[object, ...]:
        """Key of the images and the model. With the seed, it determines the sampled futures."""
        reference = self.source_frame
        return reference.film.index.key, reference.frame, *reference.context_frames, self.adaptation


@dataclass(frozen=True, eq=False)
class FuturesResult:
    """Response to a `FuturesRequest`. `content` is None if the request failed."""

    request: FuturesRequest
    content: FuturesContent | None
    message: str = ""
    """Text for the user that explains what is missing and what to do next."""
    steering_patterns: tuple[Float32Array, ...] = ()
    selectable_numbers: tuple[int | None, ...] = ()
    """Numbers of the tiles that can be selected, whether or not they are visible."""
    is_adaptation_unused: bool = False
    """Whether the base model was used because the adaptation was trained on no similar frame."""

    @property
    def exportable_tiles(self) -> list[Future | HeatMap]:
        """The tiles that an export writes: the enlarged one, or else all synthetic ones."""
        content = self.content or FuturesContent(())
        tiles = content.tiles[:1] if content.has_featured_tile else content.tiles
        return [tile for tile in tiles if isinstance(tile, Future | HeatMap)]

    @property
    def status_text(self) -> str:
        if not any(isinstance(tile, Future) for tile in self.exportable_tiles):
            return ""
        view_state = self.request.view_state
        shows_variations = view_state.parent_samples and view_state.mode is FuturesMode.SAMPLES
        return "Synthetic" + (" · variations on 00" if shows_variations else ", never filmed")


class FuturesRequestHandler:
    """Handler that caches recent frames and predictors. It is not thread-safe."""

    def __init__(self, run_job: JobRunner) -> None:
        self._run_job = run_job
        self._frame_cache = FrameCache(threads=True, max_bytes=_FRAME_CACHE_BYTES)
        self._predictors: LRUCache[tuple[object, ...], StillPredictor] = LRUCache(2)
        self._cached_frame_pair: tuple[FrameReference, tuple[ImageArray, ImageArray]] | None = None

    def close(self) -> None:
        self._frame_cache.close()

    def _read_frame(self, film: Film, frame: int) -> ImageArray:
        return self._frame_cache.read_frame(film, frame, get_display_size(film.index))

    def _create_filmed_tile(
        self, reference: FrameReference, title: str = "What came next"
    ) -> FuturesTile:
        first_image, *following_images = (
            self._read_frame(reference.film, n)
            for n in (reference.frame, *reference.following_frames)
        )
        if not following_images:
            return FuturesTile(
                still=first_image, title=_get_tile_title(reference, "The shot ends on this frame")
            )
        return FilmedTile(
            still=first_image,
            title=title,
            following_images=tuple(following_images),
            measured_flow=reference.load_following_flow(),
        )

    def _get_predictor(self, request: FuturesRequest) -> StillPredictor:
        reference = request.source_frame
        key = request.predictor_key
        if key not in self._predictors:
            images = reference.read_with_context(partial(self._read_frame, reference.film))
            self._predictors[key] = StillPredictor(*images, request.adaptation, self._run_job)
        return self._predictors[key]

    def create_placeholder_result(self, request: FuturesRequest, message: str) -> FuturesResult:
        """Return a result that shows only the requested frame and `message`."""
        reference = request.source_frame
        title = _get_tile_title(reference, f"Frame {reference.frame}")
        tile = FuturesTile(still=self._read_frame(reference.film, reference.frame), title=title)
        return FuturesResult(request, FuturesContent((tile,)), message)

    def handle_request(self, request: FuturesRequest) -> FuturesResult:
        """Return the tiles for the mode and settings of `request`."""
        if request.is_playing and request.view_state.image_file is None:
            return self.create_placeholder_result(request, "Pause on a frame to see its futures.")
        handler: Callable[[FuturesRequest, StillPredictor, FuturesTile], FuturesResult] = {
            FuturesMode.SAMPLES: self._handle_samples,
            FuturesMode.MOBILITY: self._handle_mobility,
            FuturesMode.STEER: self._handle_steering,
            FuturesMode.ANALOGY: self._handle_analogy,
            FuturesMode.SUB_DICTIONARIES: self._handle_sub_dictionaries,
            FuturesMode.FEATURES: self._handle_features,
        }[request.view_state.mode]
        predictor = self._get_predictor(request)
        view_state = request.view_state
        is_sampling = view_state.mode in (FuturesMode.SAMPLES, FuturesMode.STEER)
        if is_sampling and not (view_state.settings.camera or predictor.can_move):
            result = self.create_placeholder_result(request, NOTHING_MOVES_MESSAGE)
        else:
            result = handler(request, predictor, self._create_filmed_tile(request.source_frame))
        return replace(result, is_adaptation_unused=predictor.is_adaptation_unused)

    def _handle_samples(
        self, request: FuturesRequest, predictor: StillPredictor, filmed_tile: FuturesTile
    ) -> FuturesResult:
        first_future, *other_futures = predictor.sample_futures(
            request.view_state.settings, request.view_state.parent_samples
        )
        first_future = (
            replace(first_future, title="Your choice")
            if request.view_state.parent_samples
            else first_future
        )
        return _create_grid_result(request, filmed_tile, first_future, *other_futures)

    def _handle_mobility(
        self, request: FuturesRequest, predictor: StillPredictor, filmed_tile: FuturesTile
    ) -> FuturesResult:
        tiles: list[FuturesTile] = [
            predictor.create_mobility_heat_map(),
            _create_still_tile(filmed_tile),
        ]
        if filmed_tile.flow_grids is not None:
            # Subtract the camera motion, as the model's map does.
            subject_flow = filmed_tile.flow_grids - np.median(
                filmed_tile.flow_grids, axis=(1, 2), keepdims=True
            )
            speeds = np.linalg.norm(subject_flow, axis=-1).mean(axis=0)
            values = speeds / max(float(speeds.max()), _MIN_SPEED_SCALE)
            tiles.append(
                HeatMap(still=filmed_tile.still, title="Where it really moved", values=values)
            )
        return FuturesResult(request, FuturesContent(tuple(tiles), has_featured_tile=True))

    def _handle_steering(
        self, request: FuturesRequest, predictor: StillPredictor, filmed_tile: FuturesTile
    ) -> FuturesResult:
        view_state = request.view_state
        number = request.view_state.selected_number or 0
        sampling = view_state.settings.changed(samples=number + 1)
        original, steered = (
            predictor.sample_futures(sampling, view_state.parent_samples, offsets)[-1]
            for offsets in ((), view_state.steering_offsets)
        )
        original_tile = replace(original, title="Before steering", number=None)
        content = FuturesContent(
            (steered, original_tile, filmed_tile),
            view_state.settings.overlay,
            has_featured_tile=True,
        )
        return FuturesResult(
            request,
            content,
            steering_patterns=tuple(
                predictor.compute_steering_patterns(sampling, view_state.parent_samples, number)
            ),
        )

    def _handle_analogy(
        self, request: FuturesRequest, predictor: StillPredictor, filmed_tile: FuturesTile
    ) -> FuturesResult:
        motion_source = request.view_state.motion_source
        settings = request.view_state.settings
        if motion_source is None:
            message = "Stop on a movement that you want to borrow, and press Take This Motion."
            return FuturesResult(request, FuturesContent((filmed_tile,), settings.overlay), message)
        if self._cached_frame_pair is None or self._cached_frame_pair[0] is not motion_source:
            self._cached_frame_pair = (
                motion_source,
                motion_source.read_frame_pair(partial(self._read_frame, motion_source.film)),
            )
        future = predictor.transfer_motion(*self._cached_frame_pair[1], settings.strength)
        future = replace(future, title="With the borrowed motion", number=None, label="")
        source_start = (
            motion_source
            if motion_source.following_frames
            else replace(motion_source, frame=motion_source.frame - 1)
        )
        tiles = (
            future,
            self._create_filmed_tile(source_start, "The motion that was taken"),
            filmed_tile,
        )
        is_same_frame = (motion_source.film.id, motion_source.frame) == (
            request.source_frame.film.id,
            request.source_frame.frame,
        )
        message = "Now go to another frame or film, or open a picture." if is_same_frame else ""
        return FuturesResult(
            request, FuturesContent(tiles, settings.overlay, has_featured_tile=True), message
        )

    def _handle_sub_dictionaries(
        self, request: FuturesRequest, predictor: StillPredictor, filmed_tile: FuturesTile
    ) -> FuturesResult:
        analysis = request.analysis
        strength = request.view_state.settings.strength
        if analysis is None:
            return self.create_placeholder_result(
                request, "This shot's sub-dictionaries come once it is analysed."
            )
        if not analysis.sub_dictionaries:
            return self.create_placeholder_result(
                request, "Nothing moves in this shot. Go to another one."
            )
        frame_in_shot = request.playhead.frame - analysis.shot.frames.start
        futures = (
            predictor.animate_sub_dictionary(
                analysis.decomposition, sub_dictionary, frame_in_shot, strength
            )
            for sub_dictionary in analysis.sub_dictionaries
        )
        return _create_grid_result(request, filmed_tile, *futures)

    def _handle_features(
        self, request: FuturesRequest, predictor: StillPredictor, filmed_tile: FuturesTile
    ) -> FuturesResult:
        heat_maps = predictor.create_feature_heat_maps(request.view_state.scale_index)
        return _create_grid_result(
            request, _create_still_tile(filmed_tile), *heat_maps, overlay=FuturesOverlay.NONE
        )


def _create_still_tile(tile: FuturesTile) -> FuturesTile:
    return FuturesTile(still=tile.still, title="The still")


def _get_tile_title(reference: FrameReference, default: str) -> str:
    return reference.film.name if reference.film.index.frames == 1 else default


def _create_grid_result(
    request: FuturesRequest,
    filmed_tile: FuturesTile,
    *tiles: FuturesTile,
    overlay: FuturesOverlay | None = None,
) -> FuturesResult:
    """Lay out `filmed_tile` followed by `tiles`, or the selected tile enlarged beside it."""
    selected_tiles = [tile for tile in tiles if tile.number == request.view_state.selected_number]
    still_tiles = [_create_still_tile(filmed_tile)] if isinstance(filmed_tile, FilmedTile) else []
    visible_tiles = (
        (*selected_tiles, *still_tiles, filmed_tile) if selected_tiles else (filmed_tile, *tiles)
    )
    content = FuturesContent(
        visible_tiles, overlay or request.view_state.settings.overlay, bool(selected_tiles)
    )
    return FuturesResult(request, content, selectable_numbers=tuple(tile.number for tile in tiles))
