"""Conversion of command-line and API arguments into figure and clip jobs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from errant_gui.core.errors import ErrantError
from errant_gui.core.project_settings import StreaklineStyle
from errant_gui.project.export_checks import (
    load_shot_analysis,
    require_final_index,
    resolve_frame_range,
    translate_cache_errors,
    validate_export_path,
)
from errant_gui.project.film import Film, Shot
from errant_gui.project.lookup import resolve_film, resolve_frame
from errant_gui.project.passages import (
    PassageArgument,
    load_passages,
    parse_passage,
    store_passages,
)
from errant_gui.project.project import Project
from errant_gui.publishing.figures.jobs import FIGURE_SUFFIXES, ClipJob, FigureJob
from errant_gui.publishing.figures.settings import (
    INSTALLATION_FIGURE_KINDS,
    STREAKLINE_OPTION_FIELDS,
    CaptionedViewSettings,
    ClipSettings,
    FigureKind,
    FigureSettings,
)
from errant_gui.publishing.figures.source import (
    ViewSnapshot,
    find_programme_frame,
    get_entry_frames,
)
from errant_gui.render.view_state import ViewState
lazy from errant_gui.installation.programme.timeline import RunningOrder
lazy from errant_gui.matching.arguments import parse_box, resolve_frame_count

FilmIdentifier = str | int


def _find_first_moving_shot(project: Project, film: Film) -> Shot:
    results = project.results
    settings = project.settings
    with translate_cache_errors(project, film):
        analyzed_shots = (
            shot
            for shot in film.shots
            if shot.is_final
            and results.is_complete(film, shot, settings)
            and not film.is_shot_excluded(shot, settings.dictionary)
        )
        return next(
            (shot for shot in analyzed_shots if not results.is_still(film, shot, settings)),
            film.shots[0],
        )


@dataclass(frozen=True)
class FigureRequest:
    """Unresolved arguments of a figure or clip export."""

    project_directory: Path
    output_path: Path
    films: Sequence[FilmIdentifier] = ()
    position: float | str | None = None
    """Frame or timecode. Default: the middle of `shot_number`, or of the first moving shot."""
    shot_number: int | None = None
    solo: int | None = None
    """Number, from 1, of the only sub-dictionary to show."""
    frame_slice: slice | None = None
    force: bool = False
    titles: Sequence[str] = ()
    """One title for each of `films` or of `passages`, if `title` was given more than once."""
    passages: Sequence[PassageArgument] = ()
    offsets: Sequence[float] = ()
    """One offset in seconds for each passage."""
    seconds: float | None = None
    box: str | Sequence[float] | None = None
    until: int | str | None = None
    """Exclusive end of the query of the Matches view. `box` encloses that query's figure."""

    def _pair_titles(
        self, films: Sequence[Film], settings: CaptionedViewSettings
    ) -> tuple[tuple[int, str], ...]:
        """Return `(film id, title)` for each of `films`, which the user named in this order."""
        titles = self.titles or ([settings.title] if settings.title else [])
        if titles and len(titles) != len(films):
            raise ErrantError(
                f"The number of titles, {len(titles)}, must equal that of the films or passages "
                f"named, {len(films)}. Give one --title for each, in the same order."
            )
        return tuple(
            (film.id, settings.changed(title=title).title or "")
            for film, title in zip(films, titles, strict=False)
        )

    def _create_passage_snapshot(
        self, project: Project, settings: CaptionedViewSettings, style_changes: Mapping[str, Any]
    ) -> ViewSnapshot:
        film_options = self.position, self.shot_number, self.solo, self.frame_slice
        if self.films or any(option is not None for option in film_options):
            raise ErrantError(
                "Side by side takes --passage, --offset and --seconds in place of --film, --at, "
                "--shot, --range and --solo."
            )
        if self.offsets and len(self.offsets) != len(self.passages):
            raise ErrantError(
                f"The number of offsets, {len(self.offsets)}, must equal that of the passages, "
                f"{len(self.passages)}. Give one --offset for each --passage."
            )
        passages = [
            parse_passage(project, argument, offset)
            for argument, offset in zip_longest(self.passages, self.offsets, fillvalue=0)
        ] or load_passages(project)
        films = [passage.film for passage in passages]
        return ViewSnapshot(
            project.directory,
            next(iter(project.films), 0),
            0,
            ViewState(style=_apply_style_changes(project, style_changes)),
            passages=store_passages(passages),
            seconds=self.seconds,
            film_titles=self._pair_titles(films, settings),
        )

    def _resolve_position(self, project: Project, film: Film, kind: FigureKind) -> float:
        if self.position is not None and self.shot_number is not None:
            raise ErrantError("Name a frame or a shot, but not both.")
        if self.position is not None:
            fractional_match = re.fullmatch(r"(\d+)(\.\d+)", str(self.position).strip())
            frame = resolve_frame(
                film, fractional_match[1] if fractional_match else str(self.position)
            )
            return (
                min(frame + float(fractional_match[2]), film.index.frames - 1)
                if fractional_match
                else frame
            )
        if self.shot_number is not None and not 1 <= self.shot_number <= len(film.shots):
            raise ErrantError(
                f"{film.name} has no shot {self.shot_number}. Choose from 1 to {len(film.shots)}."
            )
        if (
            self.shot_number is None
            and self.frame_slice is not None
            and kind not in INSTALLATION_FIGURE_KINDS
        ):
            return self._resolve_frames(film).start
        frames = (
            film.shots[self.shot_number - 1]
            if self.shot_number
            else _find_first_moving_shot(project, film)
        ).frames
        is_between_frames = kind is FigureKind.SLOW_MOTION and len(frames) > 1
        return frames[(len(frames) - 1) // 2] + (0.5 if is_between_frames else 0.0)

    def _resolve_frames(self, film: Film) -> range:
        return resolve_frame_range(self.frame_slice or slice(None), film.index.frames, film.name)

    def _resolve_solo_index(
        self, project: Project, film: Film, position: float, is_films_view: bool
    ) -> int | None:
        if self.solo is None:
            return None
        if is_films_view:
            available_count = project.settings.shared.factors
            message = f"The dictionary has no factor {self.solo}"
        else:
            _, sub_dictionaries = load_shot_analysis(
                project, film, film.get_shot_at(int(position))
            ) or (None, ())
            available_count = len(sub_dictionaries)
            message = f"That shot has no sub-dictionary {self.solo}"
        if not 1 <= self.solo <= available_count:
            raise ErrantError(f"{message}: it has {available_count}.")
        return self.solo - 1

    def _create_programme_snapshot(self, project: Project) -> ViewSnapshot:
        """Return a snapshot of the requested position; by default, the middle of the first shot."""
        timeline = RunningOrder.from_project(project)
        first_cue = next((cue for cue in timeline.playable_cues if cue.film and cue.shot), None)
        if not (first_cue and first_cue.film and first_cue.shot):
            raise ErrantError("The programme has no shots. Add some in the Programme view.")
        if self.films or self.position is not None or self.shot_number is not None:
            film = resolve_film(project, self.films[0] if self.films else None)
            position = self._resolve_position(project, film, FigureKind.PROGRAMME)
        else:
            film = first_cue.film
            position = first_cue.shot.frames[len(first_cue.shot.frames) // 2]
        require_final_index(film)
        frame = find_programme_frame(timeline, film, position)
        return ViewSnapshot(project.directory, film.id, position, programme_frame=frame)

    def _create_snapshot(
        self, project: Project, settings: CaptionedViewSettings, style_changes: Mapping[str, Any]
    ) -> ViewSnapshot:
        has_query_options = self.box is not None or self.until is not None
        if has_query_options and settings.view is not FigureKind.MATCHES:
            raise ErrantError("--box and --until need --view matches.")
        if self.until is not None and self.position is None:
            raise ErrantError("--until needs --at, the frame at which the query starts.")
        if settings.view is FigureKind.SIDE_BY_SIDE:
            return self._create_passage_snapshot(project, settings, style_changes)
        if self.passages or self.offsets or self.seconds is not None:
            raise ErrantError("--passage, --offset and --seconds need --view side-by-side.")
        is_films_view = settings.view is FigureKind.FILMS
        named_films = [resolve_film(project, name) for name in self.films]
        film_titles = self._pair_titles(named_films, settings) if self.titles else ()
        if len(self.films) > 1 and not is_films_view:
            raise ErrantError("Only the films view shows several films. Name just one.")
        if settings.view in INSTALLATION_FIGURE_KINDS:
            if style_changes or self.solo is not None:
                raise ErrantError(
                    "The programme has its own look. Change it in the Programme view."
                )
            return self._create_programme_snapshot(project)
        films = named_films
        if not films and is_films_view:
            films = list(project.films.values())
        if not films:
            films = [resolve_film(project, None)]
        for film in films:
            require_final_index(film)
        film = films[0]
        position = self._resolve_position(project, films[0], settings.view)
        style = _apply_style_changes(project, style_changes)
        view = ViewState(
            style=style, solo_layer=self._resolve_solo_index(project, film, position, is_films_view)
        )
        film_ranges = tuple(
            (selected_film.id, self._resolve_frames(selected_film)) for selected_film in films
        )
        return ViewSnapshot(
            project.directory,
            film.id,
            position,
            view,
            film_ranges=film_ranges,
            film_titles=film_titles,
            query_box=None if self.box is None else parse_box(self.box),
            query_frame_count=(
                None if self.until is None else resolve_frame_count(film, int(position), self.until)
            ),
        )

    def create_figure_job(self, options: Mapping[str, Any]) -> FigureJob:
        settings, style_changes = _split_options(FigureSettings(), options)
        if self.frame_slice is not None and settings.view is FigureKind.MATCHES:
            raise ErrantError("The matches view takes --at and --until instead of --range.")
        if self.frame_slice is not None and settings.view is not FigureKind.FILMS:
            raise ErrantError("Only the films view shows a range. Name a frame or a shot instead.")
        with Project(self.project_directory, writable=False) as project:
            validate_export_path(project, self.output_path, FIGURE_SUFFIXES, self.force)
            return FigureJob(
                self._create_snapshot(project, settings, style_changes), settings, self.output_path
            )

    def create_clip_job(self, options: Mapping[str, Any]) -> ClipJob:
        settings, style_changes = _split_options(ClipSettings(), options)
        with Project(self.project_directory, writable=False) as project:
            validate_export_path(project, self.output_path, [".mp4"], self.force)
            snapshot = self._create_snapshot(project, settings, style_changes)
            film = project.films[snapshot.film_id]
            if settings.view not in INSTALLATION_FIGURE_KINDS:
                shot = film.get_shot_at(int(snapshot.position))
                frames = self._resolve_frames(film) if self.frame_slice else shot.frames
            elif self.frame_slice:
                frames = resolve_frame_range(
                    self.frame_slice, RunningOrder.from_project(project).frames, "The programme"
                )
                snapshot = replace(snapshot, programme_frame=frames.start)
            else:
                frames = get_entry_frames(
                    RunningOrder.from_project(project), snapshot.programme_frame
                )
        return ClipJob(snapshot, frames, settings, self.output_path)


def _apply_style_changes(project: Project, style_changes: Mapping[str, Any]) -> StreaklineStyle:
    style = project.settings.look.changed(
        **{STREAKLINE_OPTION_FIELDS[name]: style_changes[name] for name in style_changes}
    )
    return style.changed(slow_dim=style.dim) if "dim" in style_changes else style


def _split_options[SettingsT: CaptionedViewSettings](
    defaults: SettingsT, options: Mapping[str, Any]
) -> tuple[SettingsT, dict[str, Any]]:
    """Return `defaults` updated from `options`, and the options that change the line style."""
    setting_changes = dict(options)
    style_changes = {
        name: setting_changes.pop(name)
        for name in STREAKLINE_OPTION_FIELDS
        if name in setting_changes
    }
    return defaults.changed(**setting_changes), style_changes
