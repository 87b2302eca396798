"""The figure view of passages that play side by side."""

from collections.abc import Sequence

from errant_gui.core.errors import ErrantError
from errant_gui.core.text_format import format_list
from errant_gui.core.types import Size
from errant_gui.project.passages import (
    MAX_PASSAGE_COUNT,
    MIN_PASSAGE_COUNT,
    SideBySidePassages,
    compute_total_duration,
    count_steps,
    get_common_rate,
    resolve_passages,
)
from errant_gui.project.sub_dictionaries import SubDictionary
from errant_gui.publishing.figures import captions
from errant_gui.publishing.figures.source import FigureDataSource
from errant_gui.publishing.figures.views import ClipScenes
from errant_gui.render.scene import Rect, Scene
lazy from errant_gui.project.processing_notes import list_processing_notes
lazy from errant_gui.render.passage_scene import (
    PASSAGE_LETTERS,
    PassageSceneBuilder,
    layout_passages,
)


class SideBySideFigureView:
    """The snapshot's passages, or else the project's, on one clock."""

    film_position = None
    legend_entries: Sequence[SubDictionary] = ()

    def __init__(self, data_source: FigureDataSource) -> None:
        snapshot, project = data_source.snapshot, data_source.project
        self._data_source = data_source
        self._style = snapshot.view.style
        self._passages = passages = resolve_passages(
            project, snapshot.passages or project.get_document(SideBySidePassages)
        )
        if len(passages) < MIN_PASSAGE_COUNT:
            raise ErrantError(
                f"Side by side needs {MIN_PASSAGE_COUNT} to {MAX_PASSAGE_COUNT} passages, not "
                f"{len(passages)}. Add them with Ctrl+B in the window, or with --passage."
            )
        duration = compute_total_duration(passages)
        # The default is the middle of the interval in which all passages are active.
        last_start = max(0.0, *(passage.offset for passage in passages))
        first_end = min(passage.offset + passage.duration for passage in passages)
        default_seconds = max((last_start + first_end) / 2, 0)
        self._seconds = default_seconds if snapshot.seconds is None else snapshot.seconds
        if not 0 <= self._seconds <= duration:
            raise ErrantError(
                f"The passages have no time {self._seconds:g} s. Choose from 0 to {duration:.2f}."
            )
        for passage in passages:  # Fail on an unanalyzed shot before drawing starts.
            for shot in passage.film.get_shots_in(passage.frames):
                data_source.get_shot_analysis(passage.film, shot)
        # Titles pair with passages by index, because two passages may come from one film.
        self._titles = [title for _, title in snapshot.film_titles] or [
            data_source.get_film_title(passage.film) for passage in passages
        ]
        self._scene_builder = PassageSceneBuilder(project)
        data_source.exit_stack.callback(self._scene_builder.close)

    @property
    def heading(self) -> str:
        return f"{format_list(list(dict.fromkeys(self._titles)))}, side by side"

    @property
    def explanation(self) -> str:
        project = self._data_source.project
        sentences = [f"{self._seconds:.2f} s into passages that play in step."]
        for letter, title, item in zip(PASSAGE_LETTERS, self._titles, self._passages, strict=False):
            offset_text = f", offset {item.offset:+g} s".replace("-", "−") if item.offset else ""
            state_text = "" if item.is_active_at(self._seconds) else " (not playing at this time)"
            sentences.append(
                f"{letter}: {title}, frames {item.frames[0]}–{item.frames[-1]}"
                f"{offset_text}{state_text}."
            )
        magnification = self._scene_builder.get_magnification(self._passages, self._style)
        colors_text = (
            f"Colours are the factors of {captions.describe_shared_dictionary(project.settings)}."
            if project.settings.shared.everywhere
            else "Colours are each shot's own sub-dictionaries, and do not correspond."
        )
        films = [passage.film for passage in self._passages]
        return " ".join(
            [
                *sentences,
                captions.describe_streaklines(self._style, magnification),
                colors_text,
                *list_processing_notes(films, get_title=self._data_source.get_film_title),
                f"Optical flow: {project.settings.flow.method}.",
            ]
        )

    def get_tile_rects(self, size: Size) -> list[Rect]:
        return layout_passages([passage.film.index.aspect for passage in self._passages], size, 1)

    def _build_scene(self, seconds: float, size: Size, scale: float) -> Scene:
        return self._scene_builder.build_scene(
            self._passages, self._titles, seconds, self._style, size, scale
        )

    def build_still_scene(self, size: Size, scale: float) -> Scene:
        return self._build_scene(self._seconds, size, scale)

    def build_clip(self, frames: range, factor: int, size: Size, scale: float) -> ClipScenes:
        rate = get_common_rate(self._passages)
        step_count = count_steps(self._passages) * factor
        scenes = (
            (None, self._build_scene(float(step / (rate * factor)), size, scale))
            for step in range(step_count)
        )
        return ClipScenes(rate, step_count, scenes, is_synthetic=False)
