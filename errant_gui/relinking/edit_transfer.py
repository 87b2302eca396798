"""Transfer of everything that a project stores about a film through a `FrameMap`."""

import base64
from collections import Counter

import numpy as np

from errant_gui.core.settings import ProjectDocument
from errant_gui.installation.programme.model import Clip, Programme, ProgrammeEntry
from errant_gui.matching.verdicts import MatchVerdict, MatchVerdicts, Passage
from errant_gui.motion.grid import GRID_COLUMNS, GRID_ROWS
from errant_gui.project.edits import (
    CameraCorrection,
    ExclusionEdit,
    FactorOverrides,
    FilmEdits,
    Note,
    ShotOverride,
    SubDictionaryOverride,
)
from errant_gui.project.passages import SideBySidePassages, StoredPassage
from errant_gui.project.project import Project
from errant_gui.project.shot_sets import ShotSet, ShotSets
from errant_gui.publishing.figures.settings import FigureDialogSettings
from errant_gui.relinking.frame_map import FrameMap
from errant_gui.relinking.geometry import compute_overlap_matrix
from errant_gui.relinking.report import UNPLACED_TAG
lazy from errant_gui.matching.gestures.query import create_clipped_box

_MAX_EXCERPT_LENGTH = 40


def merge_edits(transferred: FilmEdits, existing: FilmEdits) -> FilmEdits:
    """Combine `transferred` with edits already made on the new file, which take precedence."""
    motion_changes = existing.motion.model_dump(exclude_defaults=True)
    motion_changes["masks"] = tuple(dict.fromkeys(transferred.motion.masks + existing.motion.masks))
    notes_by_id = {note.id: note for note in (*transferred.notes, *existing.notes)}
    return transferred.changed(
        marks=transferred.marks | existing.marks,
        listed=existing.listed or transferred.listed,
        shots=transferred.shots + existing.shots,
        parts=existing.parts + transferred.parts,
        exclusions=transferred.exclusions + existing.exclusions,
        camera=transferred.camera + existing.camera,
        motion=transferred.motion.changed(**motion_changes),
        details=transferred.details.changed(**existing.details.model_dump(exclude_defaults=True)),
        notes=tuple(notes_by_id.values()),
        deleted_notes=transferred.deleted_notes | existing.deleted_notes,
    )


class EditTransfer:
    """Maps a film's edits and documents, and records what was `carried` and what is `unplaced`."""

    def __init__(self, frame_map: FrameMap, new_name: str) -> None:
        self.carried: Counter[str] = Counter()
        self.unplaced: list[str] = []
        self._map = frame_map
        self._film = frame_map.old_film
        self._new_name = new_name

    def _record_item(
        self, noun: str, is_placed: bool, stored_frame: int, description: str, suffix: str = ""
    ) -> None:
        if is_placed:
            self.carried[noun] += 1
        else:
            timecode = self._film.get_timecode(self._film.index.to_film_frame(stored_frame))
            self.unplaced.append(f"{description} at {timecode}{suffix}")

    def transfer_edits(self) -> FilmEdits:
        edits = self._film.edits
        listed = edits.listed and tuple(
            sorted({0, *(self._map.map_anchor(start) or 0 for start in edits.listed)})
        )
        # The first shot of a list needs a cut of its own after a longer leader.
        leader_marks = {self._map.map_anchor(0) or 0: True} if listed else {}
        marks = leader_marks | self._transfer_marks()
        marks.pop(0, None)
        return edits.changed(
            marks=marks,
            listed=listed,
            notes=tuple(map(self._transfer_note, edits.notes)),
            parts=tuple(filter(None, map(self._transfer_name, edits.parts))),
            shots=tuple(filter(None, map(self._transfer_shot_override, edits.shots))),
            exclusions=tuple(filter(None, map(self._transfer_exclusion, edits.exclusions))),
            camera=tuple(filter(None, map(self._transfer_camera_correction, edits.camera))),
            motion=edits.motion.changed(masks=self._transfer_masks()),
        )

    def _transfer_marks(self) -> dict[int, bool]:
        marks = {}
        # If two marks map to one frame, an added cut takes precedence over a removed one.
        for frame, is_cut in sorted(self._film.edits.marks.items(), key=lambda mark: mark[1]):
            new_frame = self._map.map_anchor(frame) if is_cut else self._map.map_frame(frame)
            noun = "cut" if is_cut else "removed cut"
            self._record_item(noun, new_frame is not None, frame, f"The {noun}")
            if new_frame is not None:
                marks[new_frame] = is_cut
        return marks

    def _transfer_note(self, note: Note) -> Note:
        changes: dict[str, object] = {}
        if note.stop is None:
            if (anchor := self._map.map_anchor(note.start)) is not None:
                changes = {"start": anchor}
        elif bounds := self._map.map_range(note.start, note.stop - 1):
            changes = {"start": bounds[0], "stop": bounds[1] + 1}
        excerpt = " ".join(note.text.split())[:_MAX_EXCERPT_LENGTH]
        suffix = f", now on the nearest frame and tagged #{UNPLACED_TAG}"
        self._record_item("note", bool(changes), note.start, f"The note “{excerpt}”", suffix)
        if not changes:
            start = self._map.map_nearest(note.start)
            tags = tuple(dict.fromkeys((*note.tags, UNPLACED_TAG)))
            changes = {"start": start, "stop": start + 1, "tags": tags}
        return note.changed(**changes)

    def _crop_signature(self, override: SubDictionaryOverride) -> SubDictionaryOverride:
        """Resample the motion pattern by which `override` finds its sub-dictionary."""
        x, y, width, height = self._map.alignment.geometry
        row_count, column_count = GRID_ROWS // 2, GRID_COLUMNS // 2
        pattern = np.frombuffer(base64.b64decode(override.signature), np.uint8)
        cropped = np.einsum(
            "ik,ijc,jl->klc",
            compute_overlap_matrix(y, height, row_count, row_count) * height,
            pattern.reshape(row_count, column_count, -1),
            compute_overlap_matrix(x, width, column_count, column_count) * width,
        )
        quantized = cropped.round().clip(0, 255).astype(np.uint8)
        return override.changed(signature=base64.b64encode(quantized.tobytes()).decode())

    def _transfer_name(self, override: SubDictionaryOverride) -> SubDictionaryOverride | None:
        anchor = self._map.map_anchor(override.anchor)
        noun = "merge" if override.members else "colour" if override.colour else "hiding choice"
        noun = "name" if override.name else noun
        description = f"The name “{override.name}”" if override.name else f"The {noun}"
        self._record_item(noun, anchor is not None, override.anchor, description)
        return None if anchor is None else self._map_override(override, anchor)

    def _map_override(self, override: SubDictionaryOverride, anchor: int) -> SubDictionaryOverride:
        """Return `override` at the new `anchor`. A profile is kept only if both its ends map."""
        activity = None
        if profile := override.activity:
            start, stop = map(self._map.map_frame, (profile.start, profile.stop))
            if start is not None and stop is not None:
                activity = profile.changed(start=start, stop=stop)
        members = [
            self._map_override(member, self._map.map_anchor(member.anchor) or anchor)
            for member in override.members
        ]
        return self._crop_signature(override).changed(
            anchor=anchor, activity=activity, members=members
        )

    def _transfer_shot_override(self, override: ShotOverride) -> ShotOverride | None:
        anchor = self._map.map_anchor(override.anchor)
        self._record_item("shot rank", anchor is not None, override.anchor, "The shot's rank")
        return None if anchor is None else override.changed(anchor=anchor)

    def _transfer_exclusion(self, edit: ExclusionEdit) -> ExclusionEdit | None:
        bounds = self._map.map_range(edit.start, edit.stop - 1)
        noun = "excluded range" if edit.excluded else "included range"
        self._record_item(noun, bounds is not None, edit.start, f"The {noun}")
        return None if bounds is None else edit.changed(start=bounds[0], stop=bounds[1] + 1)

    def _transfer_camera_correction(self, edit: CameraCorrection) -> CameraCorrection | None:
        bounds = self._map.map_range(edit.start, edit.stop - 1)
        self._record_item("camera label", bounds is not None, edit.start, "The camera label")
        return None if bounds is None else edit.changed(start=bounds[0], stop=bounds[1] + 1)

    def _transfer_masks(self) -> tuple[tuple[float, ...], ...]:
        masks = []
        for number, mask in enumerate(self._film.edits.motion.masks, 1):
            if new_mask := self._map.map_area(mask):
                self.carried["mask"] += 1
                masks.append(new_mask)
            else:
                self.unplaced.append(f"Mask {number}, which lies outside the new picture")
        return tuple(masks)

    def _transfer_entry(self, entry: ProgrammeEntry, copy_names: set[str]) -> ProgrammeEntry:
        if (
            not isinstance(entry, Clip)
            or entry.film != self._film.index.fingerprint
            or entry.film_name in copy_names
        ):
            return entry
        bounds = self._map.map_range(entry.first, entry.last)
        suffix = ", which stays in the programme as missing"
        self._record_item("programme clip", bool(bounds), entry.first, "The clip", suffix)
        if bounds is None:
            return entry
        fingerprint = self._map.new_index.fingerprint
        return entry.changed(
            film=fingerprint,
            film_name=self._new_name,
            first=bounds[0],
            last=bounds[1],
            trim=entry.trim and self._map.map_range(*entry.trim),
        )

    def _transfer_shot_set(self, shot_set: ShotSet) -> ShotSet:
        new_fingerprint = self._map.new_index.fingerprint
        old_ranges = shot_set.ranges.get(self._film.index.fingerprint, ())
        new_ranges = set(shot_set.ranges.get(new_fingerprint, ()))
        for first, last in old_ranges:
            bounds = self._map.map_range(first, last)
            description = f"The shot of the set “{shot_set.name}”"
            self._record_item("set member", bool(bounds), first, description)
            if bounds:
                new_ranges.add(bounds)
        if not new_ranges:
            return shot_set
        return shot_set.changed(ranges=shot_set.ranges | {new_fingerprint: sorted(new_ranges)})

    def _transfer_aligned_passage(self, passage: StoredPassage) -> StoredPassage | None:
        if passage.fingerprint != self._film.index.fingerprint:
            return passage
        bounds = self._map.map_range(passage.first, passage.last)
        self._record_item("passage", bool(bounds), passage.first, "The side-by-side passage")
        if bounds is None:
            return None
        fingerprint = self._map.new_index.fingerprint
        return passage.changed(fingerprint=fingerprint, first=bounds[0], last=bounds[1])

    def _transfer_passage(self, passage: Passage) -> Passage | None:
        if passage.film != self._film.index.fingerprint:
            return passage
        if (bounds := self._map.map_range(passage.first, passage.last)) is None:
            return None
        box = passage.box
        if box:
            geometry = np.array(self._map.alignment.geometry)
            size = geometry[2:] * box[2:]
            box = create_clipped_box(geometry[2:] * box[:2] + geometry[:2] + size / 2, size)
        fingerprint = self._map.new_index.fingerprint
        return Passage(film=fingerprint, first=bounds[0], last=bounds[1], box=box)

    def _transfer_verdict(self, verdict: MatchVerdict) -> MatchVerdict | None:
        """Return `verdict` on the new file, or None if it is unrelated or has no counterpart."""
        passages = verdict.query.passage, verdict.match
        own_passages = [item for item in passages if item.film == self._film.index.fingerprint]
        if not own_passages:
            return None
        query_passage, match = map(self._transfer_passage, passages)
        noun = "kept result" if verdict.is_kept else "rejected result"
        self._record_item(noun, bool(query_passage and match), own_passages[0].first, f"The {noun}")
        if query_passage is None or match is None:
            return None
        return verdict.changed(query=verdict.query.changed(passage=query_passage), match=match)

    def transfer_documents(self, project: Project) -> list[ProjectDocument]:
        """Return the changed documents. Values under the old fingerprint stay, for its copies."""
        old_fingerprint = self._film.index.fingerprint
        new_fingerprint = self._map.new_index.fingerprint
        documents: list[ProjectDocument] = []
        programme = project.get_document(Programme)
        if programme.entries:
            copies = project.list_films_by_sample_hash(old_fingerprint)
            copy_names = {film.name for film in copies} - {self._film.name}
            entries = tuple(self._transfer_entry(entry, copy_names) for entry in programme.entries)
            documents.append(programme.changed(entries=entries))
        factors = project.get_document(FactorOverrides)
        if overrides := factors.of.get(old_fingerprint):
            self.carried["factor name"] += len(overrides)
            merged = (*factors.of.get(new_fingerprint, ()), *map(self._crop_signature, overrides))
            documents.append(factors.changed(of=factors.of | {new_fingerprint: merged}))
        shot_sets = project.get_document(ShotSets)
        if shot_sets.sets:
            new_sets = tuple(map(self._transfer_shot_set, shot_sets.sets))
            documents.append(shot_sets.changed(sets=new_sets))
        if passages := project.get_document(SideBySidePassages).passages:
            new_passages = filter(None, map(self._transfer_aligned_passage, passages))
            documents.append(SideBySidePassages(passages=tuple(new_passages)))
        verdicts = project.get_document(MatchVerdicts)
        if new_verdicts := list(filter(None, map(self._transfer_verdict, verdicts.verdicts))):
            documents.append(verdicts.replace_verdicts((), new_verdicts))
        figures = project.get_document(FigureDialogSettings)
        if title := figures.titles.get(old_fingerprint):
            self.carried["caption title"] += 1
            documents.append(figures.changed(titles={new_fingerprint: title} | figures.titles))
        return documents
