"""The move of a project from the analysis of version 0.2 to the current one, and back.

The move changes only settings. The results of both analyses stay in the cache, and overrides are
never rewritten, so the way back restores results and names exactly.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from errant_gui.core.settings import ProjectDocument
from errant_gui.project.export_checks import translate_cache_errors
from errant_gui.project.film import Film, Shot
from errant_gui.project.project import Project
from errant_gui.project.sub_dictionaries import (
    describe_sub_dictionaries,
    format_override,
    list_shot_overrides,
    list_unassigned_overrides,
)

UPGRADE_SNAPSHOT_REASON = "Before upgrading the analysis"


class UpgradeBannerState(ProjectDocument):
    NAME = "upgrade notice"

    is_dismissed: bool = False


@dataclass(frozen=True)
class FlaggedName:
    """A user's name or merge that does not certainly match a sub-dictionary of its shot."""

    film: Film
    shot: Shot
    name: str
    number: int | None
    """Number of the sub-dictionary that may be its motion, or None if none is similar."""

    def __str__(self) -> str:
        status = f"may be sub-dictionary {self.number}" if self.number else "matches no motion"
        return f"{self.film.display_name}, shot {self.shot.number}: “{self.name}” {status}."


def iter_flagged_names(project: Project) -> Iterator[FlaggedName]:
    """Yield the flagged names and merges of the analyzed shots, under their own dictionaries."""
    settings = project.settings.changed(shared=project.settings.shared.changed(everywhere=False))
    for film in project.films.values():
        shot_numbers = {
            film.get_shot_at(film.index.to_film_frame(override.anchor)).number
            for override in film.edits.parts
        }
        for shot in (film.shots[number - 1] for number in sorted(shot_numbers)):
            if not (shot.is_final and project.results.has_decomposition(film, shot, settings)):
                continue
            with translate_cache_errors(project, film):
                decomposition = project.results.load_decomposition(film, shot, settings)
            motions = describe_sub_dictionaries(film, shot, decomposition, settings.dictionary)
            for motion in motions:
                if motion.override and motion.is_uncertain and (motion.name or motion.members):
                    yield FlaggedName(film, shot, format_override(motion.override), motion.number)
            for override in list_unassigned_overrides(list_shot_overrides(film, shot), motions):
                yield FlaggedName(film, shot, format_override(override), None)
