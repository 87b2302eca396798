"""Frame decoding and scene building on a worker thread that handles only the latest request."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from errant_gui.analysis.shot_results import ShotAnalysis
from errant_gui.concurrency.cancellation import CancellationToken
from errant_gui.concurrency.latest_request import LatestRequestWorker, MainThreadDispatcher
from errant_gui.core.errors import ErrantError
from errant_gui.core.types import Float32Array, ImageArray, Size
from errant_gui.project.film import Film
from errant_gui.render.scene import Scene
from errant_gui.render.tile_layout import Tile, build_base_scene, layout_tiles, mark_selected_layer
from errant_gui.render.view_state import CanvasMode, ViewState
from errant_gui.session.frame_selector import FrameSelector, Preview
from errant_gui.session.preview_prefetcher import PreviewRequest
from errant_gui.slowmo.inference import InterpolationInterval
lazy from errant_gui.render.scene_builder import (
    SceneBuilder,
    ShotMotion,
    compile_streakline_kernels,
)
lazy from errant_gui.slowmo.scene import build_slow_motion_scene, get_interpolation_at

_REST_SECONDS = 0.1
"""Seeks at shorter intervals are scrubbing. The exact frame follows this long after the last."""
_PROXY_RADIUS_FRAMES = 480
_PROXY_RADIUS_FRAMES_WHILE_ANALYZING = 48

type _ExactFrameReader = Callable[[int], ImageArray]


@dataclass(frozen=True)
class SceneRequest:
    """Everything needed to build the scene at `position` (in frames) for a canvas of `size`."""

    film: Film
    position: float
    analysis: ShotAnalysis | None
    view: ViewState
    size: Size
    device_pixel_ratio: float
    """Device pixels per logical pixel."""
    interpolation_interval: InterpolationInterval | None = None
    extrapolation_fields: list[Float32Array] | None = None
    is_playing: bool = False
    draft: ShotAnalysis | None = None
    """Approximate analysis of the nearby frames, used while `analysis` is None."""
    speed: float = 1.0
    loop_range: range | None = None
    """The frames that playback repeats; by default, all."""
    is_analyzing: bool = False

    @property
    def shot_range(self) -> range:
        analysis = self.analysis or self.draft
        return (analysis.shot if analysis else self.film.get_shot_at(int(self.position))).frames

    def has_same_frame(self, other: SceneRequest) -> bool:
        return (self.film.id, int(self.position)) == (other.film.id, int(other.position))


@dataclass(frozen=True)
class SceneResult:
    """The scene built for a request."""

    request: SceneRequest
    scene: Scene
    error: ErrantError | None = None
    """The error that prevented decoding, in which case `scene` is empty."""
    magnification: float = 1.0
    is_preview: bool = False
    """Whether the image is approximate. `request.position` is then that of the image shown."""


def _layout_tiles(request: SceneRequest) -> list[Tile]:
    analysis = request.analysis or request.draft
    sub_dictionaries = analysis.sub_dictionaries if analysis else ()
    tiles = layout_tiles(
        request.view,
        sub_dictionaries,
        request.film.index.aspect,
        request.size,
        request.device_pixel_ratio,
    )
    return mark_selected_layer(tiles, request.view.selected_layer, len(sub_dictionaries))


def _create_preview_request(request: SceneRequest, size: Size, direction: int) -> PreviewRequest:
    film = request.film
    is_sequential = request.is_playing and 0 < request.speed <= 1
    return PreviewRequest(
        film,
        int(request.position),
        size,
        (request.loop_range or range(film.index.frames)) if is_sequential else None,
        direction,
        _PROXY_RADIUS_FRAMES_WHILE_ANALYZING if request.is_analyzing else _PROXY_RADIUS_FRAMES,
    )


def _compute_decode_size(film: Film, tiles: list[Tile]) -> Size:
    """Return the size of the largest tile, because the canvas upscales well but not downscales."""
    rect = max((tile.rect for tile in tiles), key=lambda rect: rect.width)
    width, height = film.index.size
    scale_factor = min(rect.width / width, 4096 / max(width, height), 1)
    return max(round(width * scale_factor), 1), max(round(height * scale_factor), 1)


class SceneWorker:
    """Builds scenes on a worker thread and passes them to `on_result` on the main thread."""

    def __init__(
        self, dispatch: MainThreadDispatcher, on_result: Callable[[SceneResult], None]
    ) -> None:
        self._dispatch = dispatch
        self._on_result = on_result
        self._frame_selector = FrameSelector(dispatch)
        self._last_seek_time = 0.0
        self._rest_time = 0.0
        self._direction = 1
        self._finished_request: SceneRequest | None = None
        self._shot_motion: ShotMotion | None = None
        self._scene_builder: SceneBuilder | None = None
        self._last_request: SceneRequest | None = None
        self._on_loaded: Callable[[], object] = lambda: None
        self._worker = LatestRequestWorker[Callable[[], object]](
            "presenter", lambda job: job(), dispatch
        )
        self._warm_up_thread = threading.Thread(
            target=self._load_scene_builder, name="warm-up", daemon=True
        )

    def submit(self, request: SceneRequest) -> None:
        previous = self._last_request
        if previous and not previous.has_same_frame(request):
            now = time.monotonic()
            is_rapid = (
                now < self._last_seek_time + _REST_SECONDS or previous is not self._finished_request
            )
            self._rest_time = now + _REST_SECONDS if is_rapid and not previous.is_playing else 0.0
            self._last_seek_time = now
            self._direction = 1 if request.position > previous.position else -1
        self._last_request = request
        self._worker.submit(
            partial(self._handle_request, request, self._rest_time, self._direction)
        )
        self.warm_up()

    def release_film(self, keeps_cache: bool = False) -> None:
        """Close the film file, so that its disk can be ejected, and free the decoders' memory."""
        self._last_request = None
        self._worker.submit(partial(self._frame_selector.release_film, keeps_cache))

    def warm_up(self, on_loaded: Callable[[], object] = lambda: None) -> None:
        """Load the numba kernels on a background thread, once, and then call `on_loaded`."""
        if self._warm_up_thread.ident is None:
            self._on_loaded = on_loaded
            self._warm_up_thread.start()

    def close(self) -> None:
        self._last_request = None
        self._worker.close()
        self._frame_selector.close()

    def _load_scene_builder(self) -> None:
        compile_streakline_kernels()
        self._scene_builder = SceneBuilder()
        self._dispatch(self._resubmit_last_request)
        self._on_loaded()

    def _resubmit_last_request(self) -> None:
        if self._last_request:
            self.submit(self._last_request)

    def _get_shot_motion(self, film: Film, analysis: ShotAnalysis) -> ShotMotion:
        if (
            self._shot_motion is None
            or self._shot_motion.decomposition is not analysis.decomposition
        ):
            self._shot_motion = ShotMotion.from_shot(film, analysis.shot, analysis.decomposition)
        return self._shot_motion

    def _handle_request(self, request: SceneRequest, rest_time: float, direction: int) -> None:
        scene_builder = self._scene_builder
        # Show frames without streaklines while numba loads or compiles.
        drawn_request = request if scene_builder else replace(request, analysis=None, draft=None)
        tiles = _layout_tiles(drawn_request)
        size = _compute_decode_size(request.film, tiles)
        show_scene = partial(self._show_scene, scene_builder, drawn_request, tiles)
        try:
            if request.view.mode is CanvasMode.SLOW_MOTION:
                # Slow motion has no previews, so a cancelled read would leave nothing to show.
                show_scene(self._create_exact_reader(request.film, size, CancellationToken()))
            else:
                preview_request = _create_preview_request(request, size, direction)
                self._show_frames(request, preview_request, rest_time, show_scene)
        except ErrantError as error:
            self._frame_selector.release_film(keeps_cache=True)
            result = SceneResult(drawn_request, Scene(request.size), error)
            self._dispatch(partial(self._on_result, result))

    def _create_exact_reader(
        self, film: Film, size: Size, token: CancellationToken
    ) -> _ExactFrameReader:
        return lambda frame: self._frame_selector.read_exact_frame(film, frame, size, token)

    def _show_frames(
        self,
        request: SceneRequest,
        preview_request: PreviewRequest,
        rest_time: float,
        show_scene: Callable[[Preview | _ExactFrameReader], None],
    ) -> None:
        """Show previews while the film plays or until `rest_time`, and then the exact frame."""
        selector = self._frame_selector
        shot_range = request.shot_range
        token = self._worker.token

        def is_obsolete() -> bool:
            latest = self._last_request
            if not token.is_cancelled:
                return not request.is_playing and time.monotonic() >= rest_time
            # A playhead that enters another shot with each request must still get some previews.
            return latest is None or latest.shot_range == shot_range

        def has_moved() -> bool:
            return self._last_request is None or not self._last_request.has_same_frame(request)

        is_scrubbing = time.monotonic() < rest_time
        if request.is_playing or is_scrubbing:
            for preview in selector.iter_previews(preview_request, shot_range, is_obsolete):
                show_scene(preview)
            if request.is_playing or self._worker.wait_for_request(rest_time - time.monotonic()):
                return
        if placeholder := selector.get_placeholder(preview_request):
            show_scene(placeholder)
        show_scene(
            self._create_exact_reader(
                request.film, preview_request.size, CancellationToken(has_moved)
            )
        )
        self._finished_request = request
        if is_scrubbing:
            selector.prefetch_proxies(preview_request)

    def _show_scene(
        self,
        scene_builder: SceneBuilder | None,
        request: SceneRequest,
        tiles: list[Tile],
        source: Preview | _ExactFrameReader,
    ) -> None:
        film = request.film
        view = request.view
        analysis = request.analysis or request.draft
        interpolation = None
        if isinstance(source, Preview):
            image = source.image
            if source.frame != int(request.position):
                request = replace(request, position=float(source.frame))
        elif view.mode is CanvasMode.SLOW_MOTION:
            image, interpolation = get_interpolation_at(
                source,
                request.position,
                film.get_continuous_range(int(request.position)),
                request.interpolation_interval,
                request.extrapolation_fields,
                view.extrapolated_frames,
            )
        else:
            image = source(int(request.position))
        style = view.style.slow_motion_style if interpolation else view.style
        sub_dictionaries = analysis.sub_dictionaries if analysis else ()
        motion = self._get_shot_motion(film, analysis) if analysis and sub_dictionaries else None
        position_in_shot = request.position - (analysis.shot.frames.start if analysis else 0)
        drawing_options = style, request.size, request.device_pixel_ratio
        if scene_builder:
            scene = scene_builder.build_scene(
                tiles, image, motion, sub_dictionaries, position_in_shot, *drawing_options
            )
        else:
            scene = build_base_scene(tiles, image, *drawing_options)
        if interpolation:
            scene = build_slow_motion_scene(
                scene, view, interpolation, request.device_pixel_ratio, request.is_playing
            )
        magnification = motion.get_magnification(style) if motion else 1.0
        result = SceneResult(request, scene, None, magnification, isinstance(source, Preview))
        self._dispatch(partial(self._on_result, result))
