"""Compute the results and scenes of the Futures view on worker threads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from errant_gui.concurrency.executors import InferenceExecutor
from errant_gui.concurrency.latest_request import LatestRequestWorker, MainThreadDispatcher
from errant_gui.core.errors import ErrantError
from errant_gui.core.types import Size
from errant_gui.futures.queries import FuturesRequest, FuturesRequestHandler, FuturesResult
from errant_gui.futures.scene import FuturesSceneBuilder
from errant_gui.render.scene import Scene

_MAX_PIXEL_COUNT = 1920 * 1080
"""Limit on rendered pixels, because all scenes of an animation are cached. Larger ones upscale."""


@dataclass(frozen=True)
class FuturesSceneRequest:
    """Request for the scene of `result` at `frame_offset`, on a canvas of `size` pixels."""

    result: FuturesResult
    size: Size
    scale: float
    frame_offset: float


class FuturesController:
    """Workers that handle only the latest request of each type. Callbacks use the main thread."""

    def __init__(
        self,
        process: InferenceExecutor,
        dispatch: MainThreadDispatcher,
        on_result: Callable[[FuturesResult], None],
        on_scene: Callable[[FuturesSceneRequest, Scene], None],
    ) -> None:
        self._process = process
        self._dispatch = dispatch
        self._on_result = on_result
        self._on_scene = on_scene
        self._handler = FuturesRequestHandler(process.run)
        self._is_model_started = False
        self._scene_cache: (
            tuple[FuturesSceneRequest, FuturesSceneBuilder, dict[float, Scene]] | None
        ) = None
        self._request_worker = LatestRequestWorker("futures", self._handle_request, dispatch)
        self._scene_worker = LatestRequestWorker("loops", self._build_scene, dispatch)
        self.submit_request = self._request_worker.submit
        self.request_scene = self._scene_worker.submit

    def release_film(self) -> None:
        """Close the film file, and discard the cached scenes."""
        self.submit_request(None)
        self.request_scene(None)

    def close(self) -> None:
        self._process.close()
        self._request_worker.close()
        self._scene_worker.close()
        self._handler.close()

    def _handle_request(self, request: FuturesRequest | None) -> None:
        if request is None:
            self._handler.close()
            self._is_model_started = False
            return
        try:
            if not (self._is_model_started or request.is_playing):
                placeholder = self._handler.create_placeholder_result(
                    request, "Starting the model…"
                )
                self._dispatch(partial(self._on_result, placeholder))
                self._is_model_started = True
            result = self._handler.handle_request(request)
        except ErrantError as error:
            self._handler.close()
            result = FuturesResult(request, None, str(error))
        self._dispatch(partial(self._on_result, result))

    def _build_scene(self, request: FuturesSceneRequest | None) -> None:
        if request is None:
            self._scene_cache = None
            return
        content = request.result.content
        cache_key = replace(request, frame_offset=0)
        if content is None:
            self._dispatch(partial(self._on_scene, request, Scene(request.size)))
            return
        if self._scene_cache is None or self._scene_cache[0] != cache_key:
            builder = FuturesSceneBuilder(
                content, request.size, request.scale, max_pixel_count=_MAX_PIXEL_COUNT
            )
            self._scene_cache = cache_key, builder, {}
        _, builder, scenes = self._scene_cache
        if request.frame_offset not in scenes:
            scenes[request.frame_offset] = builder.build_scene(request.frame_offset)
        self._dispatch(partial(self._on_scene, request, scenes[request.frame_offset]))
