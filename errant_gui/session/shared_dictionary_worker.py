"""Background updates of the shared dictionary and of the results derived from it.

The getters return cached results immediately. A result that may be stale is revalidated in the
background, and `activity` describes any recomputation in progress.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from cachetools import LRUCache
from psygnal import Signal

from errant_gui.analysis.shared_dictionary import SharedDictionaryExecutor
from errant_gui.analysis.shot_results import ShotAnalysis
from errant_gui.concurrency.cancellation import CancellationToken, OperationCancelledError
from errant_gui.concurrency.latest_request import LatestRequestWorker, MainThreadDispatcher
from errant_gui.core.errors import ErrantError
from errant_gui.core.project_settings import ProjectSettings
from errant_gui.project.array_cache import ShotFlow
from errant_gui.project.edits import FactorOverrides
from errant_gui.project.film import Film, Shot
from errant_gui.project.project import Project
from errant_gui.project.shared_dictionary.series import Series, compute_film_series
from errant_gui.project.shared_dictionary.service import SharedDictionary
from errant_gui.project.sub_dictionaries import describe_sub_dictionaries

LEARNING_ACTIVITY = "Learning the shared dictionary"
_BATCH_SIZE = 16

_ShotKey = tuple[int, Shot, ShotFlow, object]


def _get_settings_key(settings: ProjectSettings) -> object:
    return settings.flow, settings.dictionary, settings.shared.scope, settings.shared.factors


@dataclass(frozen=True)
class _SharedShotResult:
    project_state: object
    """The project state at the time of the request."""
    dictionary: SharedDictionary
    analysis: ShotAnalysis


@dataclass(frozen=True)
class _SharedShotRequest:
    key: _ShotKey
    film: Film
    settings: ProjectSettings
    project_state: object
    previous_result: _SharedShotResult | None


class SharedDictionaryWorker:
    """Computes per-shot decompositions and per-film series on two worker threads."""

    changed = Signal()
    failed = Signal(ErrantError)

    def __init__(self, project: Project, dispatch: MainThreadDispatcher) -> None:
        self._project = project
        self._dispatch = dispatch
        self._project_state: object = None
        self._activities: dict[object, str] = {}
        self._shot_results: LRUCache[_ShotKey, _SharedShotResult] = LRUCache(256)
        self._pending_keys: set[_ShotKey] = set()
        self._shot_requests: deque[_SharedShotRequest] = deque()
        self._series_by_film: dict[int, Series] = {}
        self._series_cache: dict[int, tuple[object, Series]] = {}
        self._series_dictionaries: dict[int, SharedDictionary] = {}
        """The dictionary with which each film's series was computed, by film id."""
        self._series_project_state: object = None
        self._close_token = CancellationToken()
        # Wake-ups are coalesced, so that a persistent error is not reported once per batch.
        self._shot_worker = LatestRequestWorker("shared shots", self._run_task, dispatch)
        self._series_worker = LatestRequestWorker("shared series", self._run_task, dispatch)

    @property
    def activity(self) -> str:
        return next(filter(None, self._activities.values()), "")

    def refresh(self, is_analyzing: bool) -> None:
        """Mark the cached results as stale if the project state has changed."""
        project = self._project
        settings = self._project.settings
        project.shared_dictionaries.defer_relearning = is_analyzing
        film_states = [
            project.shared_dictionaries.get_film_state(film, settings)
            for film in project.films.values()
        ]
        project_state = (
            film_states,
            _get_settings_key(settings),
            project.get_document(FactorOverrides),
            is_analyzing,
        )
        if project_state != self._project_state:
            self._project_state = project_state
            self._pending_keys.clear()

    def close(self) -> None:
        self._close_token.cancel()
        self._shot_worker.close()
        self._series_worker.close()

    def get_shot_analysis(self, film: Film, shot: Shot) -> ShotAnalysis | None:
        """Return the analysis of `shot` under the shared dictionary, or None if it is not ready.

        The same object is returned until the result changes, so callers can compare by identity.
        """
        results = self._project.results
        settings = self._project.settings
        if not shot.is_final or results.get_missing_flow_chunks(film, shot.pairs, settings):
            return None
        key = film.id, shot, results.get_flow(film, shot, settings), _get_settings_key(settings)
        cached_result = self._shot_results.get(key)
        if key not in self._pending_keys and (
            cached_result is None or cached_result.project_state is not self._project_state
        ):
            self._pending_keys.add(key)
            self._shot_requests.append(
                _SharedShotRequest(key, film, settings, self._project_state, cached_result)
            )
            self._shot_worker.submit(self._process_shot_requests)
        return cached_result.analysis if cached_result else None

    def get_film_series(self) -> dict[int, Series]:
        """Return the series that are ready, by film id, and update them if they are stale."""
        if self._series_project_state is not self._project_state:
            self._series_project_state = self._project_state
            self._series_worker.submit(self._update_all_series)
        return self._series_by_film

    def _store_shot_results(self, results: dict[_ShotKey, _SharedShotResult]) -> None:
        self._shot_results.update(results)
        self._pending_keys.difference_update(results)

    def _store_series(self, series: Series) -> None:
        merged_series = self._series_by_film | {series.film.id: series}
        self._series_by_film = {
            film_id: merged_series[film_id]
            for film_id in self._project.films
            if film_id in merged_series
        }

    # The methods below run on the worker threads.

    def _dispatch_change(self, change: Callable[[], object]) -> None:
        def apply_change() -> None:
            if not self._close_token.is_cancelled:
                change()
                self.changed.emit()

        self._dispatch(apply_change)

    def _run_task(self, task: Callable[[], None]) -> None:
        try:
            task()
        except ErrantError as error:
            self._dispatch_change(partial(self.failed.emit, error))
        finally:
            self._set_activity(task, "")

    def _set_activity(self, task: object, text: str) -> None:
        if self._activities.get(task, "") != text:
            self._activities = self._activities | {task: text}
            self._dispatch_change(lambda: None)

    def _create_token(self, settings: ProjectSettings) -> CancellationToken:
        """Return a token that is cancelled if the worker is closed or `settings` are stale."""
        return CancellationToken(
            lambda: (
                self._close_token.is_cancelled
                or _get_settings_key(self._project.settings) != _get_settings_key(settings)
            )
        )

    def _report_progress(self, task: object, activity: str, fraction: float) -> None:
        self._set_activity(task, f"{activity}… {int(fraction * 20) * 5}%")

    def _process_shot_requests(self) -> None:
        while self._shot_requests and not self._close_token.is_cancelled:
            requests = [
                self._shot_requests.popleft()
                for _ in range(min(len(self._shot_requests), _BATCH_SIZE))
            ]
            settings_key = _get_settings_key(self._project.settings)
            valid_requests = [
                request
                for request in requests
                if _get_settings_key(request.settings) == settings_key
            ]
            # Requests with the new settings may still be queued.
            with suppress(OperationCancelledError):
                self._dispatch_change(
                    partial(
                        self._store_shot_results,
                        {request.key: self._decompose_shot(request) for request in valid_requests},
                    )
                )

    def _decompose_shot(self, request: _SharedShotRequest) -> _SharedShotResult:
        _, shot, flow, _ = request.key
        film = request.film
        previous_result = request.previous_result
        with SharedDictionaryExecutor(
            partial(self._report_progress, self._process_shot_requests, LEARNING_ACTIVITY),
            self._create_token(request.settings),
        ) as executor:
            dictionary = self._project.shared_dictionaries.get_dictionary(
                film, request.settings, executor
            )
        if previous_result and previous_result.dictionary is dictionary:
            return replace(previous_result, project_state=request.project_state)
        decomposition = dictionary.decompose_shot(film, shot, flow, request.settings.dictionary)
        return _SharedShotResult(
            request.project_state,
            dictionary,
            ShotAnalysis(
                shot,
                decomposition,
                describe_sub_dictionaries(film, shot, decomposition, request.settings.dictionary),
            ),
        )

    def _update_all_series(self) -> None:
        project = self._project
        settings = self._project.settings
        token = self._create_token(settings)
        with SharedDictionaryExecutor(lambda _: None, token) as executor:
            for film in project.films.values():
                token.raise_if_cancelled()
                executor.on_progress = partial(
                    self._report_progress, self._update_all_series, LEARNING_ACTIVITY
                )
                dictionary = project.shared_dictionaries.get_dictionary(film, settings, executor)
                shot_group_keys = [
                    shot_group.key
                    for shot_group in project.shared_dictionaries.get_shot_groups(film, settings)
                ]
                # One edited cut barely changes the dictionary of feature-length films, so reuse the
                # existing series while the two dictionaries are similar.
                series_dictionary = self._series_dictionaries.get(film.id, dictionary)
                if not series_dictionary.is_close_to(dictionary):
                    series_dictionary = dictionary
                self._series_dictionaries[film.id] = series_dictionary
                cache_key = (
                    series_dictionary.key,
                    shot_group_keys,
                    film.index.key,
                    film.index.frames,
                )
                cached_key, series = self._series_cache.get(film.id, (None, None))
                if series is None or cached_key != cache_key:
                    activity = f"Measuring {film.name}"
                    executor.on_progress = partial(
                        self._report_progress, self._update_all_series, activity
                    )
                    series = compute_film_series(
                        project, film, executor, settings, series_dictionary
                    )
                elif series.film is film and series.dictionary is dictionary:
                    continue
                updated_series = replace(series, film=film, dictionary=dictionary)
                self._series_cache[film.id] = cache_key, updated_series
                self._dispatch_change(partial(self._store_series, updated_series))
