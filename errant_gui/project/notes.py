"""Creation, lookup and search of notes on shots and frame ranges."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from errant_gui.project.edits import FilmEdits, Note
from errant_gui.project.film import Film
from errant_gui.project.shared_dictionary.shot_groups import compute_cache_key
lazy from errant_gui.core.xml_writer import sanitize_xml_text

_TAG_SEPARATOR_PATTERN = re.compile(r"[,;，、；\n]")


@dataclass(frozen=True)
class ResolvedNote:
    """A note with its film and the frame range that it currently covers."""

    film: Film
    note: Note
    frames: range


def _normalize_field(text: str) -> str:
    """Remove the Unicode and whitespace differences that other programs introduce."""
    return " ".join(unicodedata.normalize("NFC", sanitize_xml_text(text)).split())


@dataclass(frozen=True)
class NoteContent:
    """The fields of a note that an import compares and merges."""

    frames: range
    text: str
    tags: tuple[str, ...]

    @classmethod
    def from_note(cls, resolved: ResolvedNote) -> NoteContent:
        return cls(resolved.frames, resolved.note.text, resolved.note.tags)

    @property
    def digests(self) -> tuple[str, ...]:
        fields = (
            (self.frames.start, self.frames.stop),
            _normalize_field(self.text),
            sorted(map(_normalize_field, self.tags)),
        )
        return tuple(compute_cache_key(field)[:8] for field in fields)

    def is_similar_to(self, other: NoteContent) -> bool:
        overlaps = max(self.frames.start, other.frames.start) < min(
            self.frames.stop, other.frames.stop
        )
        return overlaps or _normalize_field(self.text) == _normalize_field(other.text)


def parse_tags(text: str) -> tuple[str, ...]:
    """Split `text` at commas and semicolons into unique tags, without a leading "#"."""
    tags = (" ".join(tag.split()).lstrip("# ") for tag in _TAG_SEPARATOR_PATTERN.split(text))
    return tuple(dict.fromkeys(tag for tag in tags if tag))


def create_range_note(film: Film, frames: range, text: str = "", tags: Iterable[str] = ()) -> Note:
    start = film.index.to_stored_frame(frames.start)
    last = film.index.to_stored_frame(frames.stop - 1)
    return Note(start=start, stop=last + 1, text=text, tags=tuple(tags))


def create_shot_note(film: Film, frame: int, text: str = "", tags: Iterable[str] = ()) -> Note:
    """Create a note on the shot containing `frame`. It follows the shot when cuts move."""
    shot = film.get_shot_at(frame)
    anchor = shot.frames[len(shot.frames) // 2] if shot.is_final else frame
    return Note(start=film.index.to_stored_frame(anchor), text=text, tags=tuple(tags))


def get_note_frames(film: Film, note: Note) -> range:
    first = film.index.to_film_frame(note.start)
    if note.stop is None:
        return film.get_shot_at(first).frames
    return range(first, max(film.index.to_film_frame(note.stop - 1), first) + 1)


def list_notes(film: Film) -> list[ResolvedNote]:
    """Return the notes of `film` in frame order, omitting those on frames not yet indexed."""
    indexed_notes = (note for note in film.edits.notes if note.start < film.index.stored_frames)
    resolved_notes = (
        ResolvedNote(film, note, get_note_frames(film, note)) for note in indexed_notes
    )
    return sorted(
        resolved_notes, key=lambda resolved: (resolved.frames.start, -resolved.frames.stop)
    )


def upsert_notes(film: Film, notes: Iterable[Note]) -> FilmEdits:
    """Return new edits with `notes` added, replacing existing notes that have the same `id`."""
    notes_by_id = {note.id: note for note in (*film.edits.notes, *notes)}
    return film.edits.changed(notes=tuple(notes_by_id.values()))


def remove_note(film: Film, note: Note) -> FilmEdits:
    """Return new edits without `note`, and with the digests that keep an import from adding it."""
    remaining_notes = tuple(
        other_note for other_note in film.edits.notes if other_note.id != note.id
    )
    content = NoteContent(get_note_frames(film, note), note.text, note.tags)
    _, _, imported_digests = note.imported.partition(" ")
    versions = (
        *film.edits.deleted_notes.get(note.id, ()),
        " ".join(content.digests),
        imported_digests,
    )
    deleted_notes = film.edits.deleted_notes | {
        note.id: tuple(dict.fromkeys(filter(None, versions)))
    }
    return film.edits.changed(notes=remaining_notes, deleted_notes=deleted_notes)


def _normalize_text(text: str) -> str:
    """Remove differences of case, accents and character width."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold()


def search_notes(films: Iterable[Film], query: str) -> Iterator[ResolvedNote]:
    """Yield the notes whose text, tags or film name contain every term of `query`.

    A term that starts with "#" matches only the start of a tag.
    """
    terms = _normalize_text(query).split()
    for film in films:
        for resolved in list_notes(film):
            tags = [f"#{tag}" for tag in resolved.note.tags]
            text = _normalize_text(f"{resolved.note.text}\n{film.name}")
            tag_text = _normalize_text("\n".join(tags))
            if all(term in tag_text or (term[0] != "#" and term in text) for term in terms):
                yield resolved
