"""Import of shots and notes from a file into a project."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.project.edits import FilmEdits
from errant_gui.project.export_checks import require_final_index
from errant_gui.project.film import Film
from errant_gui.project.lookup import resolve_film
from errant_gui.project.notes import NoteContent, parse_tags
from errant_gui.project.project import Project
from errant_gui.project.relink_history import RelinkHistory
from errant_gui.project.shared_dictionary.shot_groups import compute_cache_key
from errant_gui.publishing.interchange import note_merge
from errant_gui.publishing.interchange.exporters import require_final_cuts
from errant_gui.publishing.interchange.film_matching import find_linked_films
from errant_gui.publishing.interchange.note_merge import ImportedNote
from errant_gui.shots.lists import elan
from errant_gui.shots.lists.elan import ElanDocument
from errant_gui.shots.lists.reader import (
    ImportContent,
    ShotList,
    ShotListUnit,
    read_shot_list,
)
from errant_gui.shots.lists.source_file import ShotListFile

_SHOT_NUMBER_PATTERN = re.compile(r"(?:shot|cut|plan|einstellung|镜头|鏡頭)?\W*\d*", re.IGNORECASE)
_MERGE_STATUS_MESSAGES = {
    note_merge.ADDED: "Added {}.",
    note_merge.UPDATED: "Updated {}.",
    note_merge.CONFLICTED: "Kept both versions of {} that changed here and there.",
    note_merge.UNCHANGED: "The film had {} already.",
    note_merge.DELETED: "Left out {} that you deleted.",
}


@dataclass(frozen=True)
class PendingImport:
    """Shots and notes that were read from a file and are not yet applied to `film`."""

    path: Path
    film: Film
    shot_list: ShotList | None
    notes: Sequence[ImportedNote] = ()
    warnings: Sequence[str] = ()

    @property
    def reverted_edit_count(self) -> int:
        """Number of the user's cut corrections that the imported shots would revert."""
        return self.film.count_reverted_cut_edits(self.shot_list.starts) if self.shot_list else 0

    def apply_to_film(self, film: Film) -> tuple[FilmEdits, str]:
        """Return the edits of `film`, a current snapshot, with the import merged, and a summary."""
        sentences = []
        # Storing identical cuts as a shot list would lose which of them are dissolves.
        if (
            self.shot_list
            and list(self.shot_list.starts) == film.shot_starts
            and not film.get_unsearched_chunks(range(film.index.frames))
        ):
            sentences.append("The cuts are the same as the film's.")
        elif self.shot_list:
            film = replace(film, edits=film.apply_shot_list(self.shot_list.starts))
            sentences += [
                f"Imported {text_format.format_count(len(self.shot_list.starts), 'shot')}.",
                *self.shot_list.notes,
            ]
        edits, status_counts = note_merge.merge_notes(
            film, self.notes, compute_cache_key(self.path.resolve())
        )
        sentences += [
            template.format(text_format.format_count(status_counts[status], "note"))
            for status, template in _MERGE_STATUS_MESSAGES.items()
            if status_counts[status]
        ]
        return edits, " ".join([*sentences, *self.warnings])


def _select_annotated_film(
    project: Project, annotations: ElanDocument, path: Path, default_film: Film | None
) -> tuple[Film, list[str]]:
    """Return the film that `annotations` link, or else the default film, and any warning."""
    films = find_linked_films(project, annotations, path)
    if len(films) < 2:
        return (films[0] if films else default_film or resolve_film(project, None)), []
    if selected_films := [film for film in films if default_film and film.id == default_film.id]:
        return selected_films[0], ["The file fits several films, so the one in view was used."]
    cause = (
        f"“{path.name}” does not say which of {len(films)} films named {films[0].name} it links"
        if len({film.name for film in films}) == 1
        else f"“{path.name}” links {len(films)} of the project's films"
    )
    films_text = ", ".join(f"{film.id} ({film.path})" for film in films)
    raise ErrantError(
        f"{cause}: {films_text}. Go to that film in the window, or give its number with --film."
    )


def _extract_notes(
    annotations: ElanDocument, film: Film, source_key: str
) -> Iterator[ImportedNote]:
    """Yield a note for each annotation, tagged with its tier's name, except dominant motion."""
    exported_notes = annotations.parse_exported_notes()
    clock = annotations.create_clock(film.index)
    tag_tier_names = {
        name for name in annotations.tiers if re.fullmatch(rf"{elan.TAGS_TIER}( \d+)?", name)
    }
    tags_by_parent = {
        annotation.parent_id: parse_tags(annotation.text)
        for name in tag_tier_names
        for annotation in annotations.tiers[name]
    }
    shot_tier_name = None
    with suppress(ErrantError):  # Notes can be imported even if the shot tier is ambiguous.
        shot_tier_name = annotations.shot_tier_name
    for name, tier in annotations.tiers.items():
        if name == elan.DOMINANT_MOTION_TIER:
            continue
        is_builtin_tier = name == shot_tier_name or re.fullmatch(rf"{elan.NOTES_TIER}( \d+)?", name)
        for annotation in tier:
            text = (
                ""
                if name == shot_tier_name and _SHOT_NUMBER_PATTERN.fullmatch(annotation.text)
                else annotation.text
            )
            note_tags = (() if is_builtin_tier else parse_tags(name)) + tags_by_parent.get(
                annotation.id, ()
            )
            if (
                (name in tag_tier_names and annotation.parent_id)
                or not (text or note_tags)
                or (annotation.parent_id and not text)
            ):
                continue
            annotation_frames = annotation.to_frame_range(clock)
            frames = range(
                max(annotation_frames.start, 0),
                min(max(annotation_frames.stop, annotation_frames.start + 1), film.index.frames),
            )
            note_id, *exported_digests = exported_notes.get(
                annotation.id, [compute_cache_key(source_key, annotation.id)]
            )
            yield ImportedNote(
                NoteContent(frames, text, tuple(dict.fromkeys(note_tags))),
                note_id,
                exported_digests,
            )


def _merge_reel_shots(shot_list: ShotList, reel_frames: range, film: Film) -> ShotList:
    """Return the cuts of `shot_list` inside `reel_frames`, and those of `film` elsewhere."""
    require_final_cuts(film)
    inner_frames = reel_frames[1:]
    starts = [start for start in film.shot_starts if start not in inner_frames]
    starts += [start for start in shot_list.starts if start in inner_frames]
    return ShotList(tuple(sorted(starts)), ("The cuts of the other reels were kept.",))


def read_import(
    project: Project,
    path: Path,
    film: Film | None = None,
    take: ImportContent = ImportContent.ALL,
    shot_list_unit: ShotListUnit = ShotListUnit.AUTOMATIC,
    default_film: Film | None = None,
) -> PendingImport:
    """Read an ELAN file or a shot list without changing the project.

    The target is `film`, or else the film that the file refers to, or else `default_film`.
    """
    annotations = elan.parse_elan(ShotListFile(path)) if elan.is_elan_file(path) else None
    if annotations is None:
        if take is ImportContent.NOTES:
            raise ErrantError("Notes are read only from ELAN files. Choose an .eaf file.")
        film = film or default_film or resolve_film(project, None)
        require_final_index(film)
        table_shot_list = read_shot_list(path, film.index, shot_list_unit, film.name, film.id)
        project.get_document(RelinkHistory).reject_shifted_export(film, path)
        return PendingImport(path, film, table_shot_list)
    film, warnings = (
        (film, []) if film else _select_annotated_film(project, annotations, path, default_film)
    )
    require_final_index(film)
    project.get_document(RelinkHistory).reject_shifted_export(film, path)
    annotations = annotations.select_medium(film.path.as_posix())
    is_reel_itself = film.name in annotations.media_names and not film.index.is_segmented
    if reel := None if is_reel_itself else annotations.parse_reel():
        annotations = annotations.delay(reel.origin / 1000)
    imports_shots = take is ImportContent.SHOTS or (
        take is ImportContent.ALL and annotations.shot_tier_name
    )
    shot_list = annotations.to_shot_list(film.index) if imports_shots else None
    if reel and shot_list:
        reel_frames = reel.to_frame_range(annotations.create_clock(film.index))
        shot_list = _merge_reel_shots(shot_list, reel_frames, film)
    notes = (
        []
        if take is ImportContent.SHOTS
        else list(_extract_notes(annotations, film, compute_cache_key(path.resolve())))
    )
    if out_of_range_notes := [note for note in notes if not note.content.frames]:
        count_text = text_format.format_count(len(out_of_range_notes), "annotation")
        message = (
            f"{count_text} of “{path.name}”, such as “{out_of_range_notes[0].content.text[:40]}”, "
            f"would lie outside {film.name}, which lasts {film.index.media_clock.duration:.2f} s. "
            "Check that the file is of this copy of the film."
        )
        notes = [note for note in notes if note.content.frames]
        if not notes:
            raise ErrantError(message)
        warnings.append(f"Left out: {message}")
    if not (shot_list or notes):
        raise ErrantError(f"“{path.name}” has no annotations to import. Choose another file.")
    fingerprint = annotations.properties.get(elan.FILM_PROPERTY)
    if fingerprint != film.index.fingerprint and annotations.media_names:
        if film.name not in annotations.media_names:
            warnings.append(
                f"The file was made for {annotations.media_names[-1]}, "
                f"so check that it fits {film.name}."
            )
        elif fingerprint:
            warnings.append(f"The file was made for a different {film.name}, so check its times.")
    return PendingImport(path, film, shot_list, notes, warnings)


def save_import(project: Project, pending_import: PendingImport, force: bool) -> str:
    """Save `pending_import` in the project after a snapshot, and return a summary."""
    if pending_import.reverted_edit_count and not force:
        count_text = text_format.format_count(pending_import.reverted_edit_count, "correction")
        raise ErrantError(
            f"“{pending_import.path.name}” would undo {count_text} that you "
            f"made to the cuts of {pending_import.film.name}. Add --force to take its cuts"
            + (", or --take notes to keep yours." if pending_import.notes else ".")
        )
    edits, report = pending_import.apply_to_film(pending_import.film)
    if edits != pending_import.film.edits:
        project.create_snapshot(f"Before importing {pending_import.path.name}")
    film = project.set_edits(pending_import.film.id, edits)
    if not all(project.results.is_complete(film, shot, project.settings) for shot in film.shots):
        report += " Some shots are not analysed yet: open the project, or run errant analyze."
    return report
