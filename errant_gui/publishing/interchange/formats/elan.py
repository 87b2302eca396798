"""Writer of ELAN files, with tiers for shots, notes and dominant motion."""

import json
import math
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
lazy import mimetypes
lazy import uuid
lazy from xml.etree.ElementTree import Element, SubElement, indent

from errant_gui.publishing.interchange.model import InterchangeFormat, InterchangeReport
lazy from errant_gui.core.destinations import OutputFiles
lazy from errant_gui.core.errors import ErrantError
lazy from errant_gui.core.staged_output import staged_output
lazy from errant_gui.core.xml_writer import write_xml
lazy from errant_gui.project.export_checks import get_protected_paths
lazy from errant_gui.project.film import Film
lazy from errant_gui.project.notes import NoteContent, ResolvedNote, list_notes
lazy from errant_gui.project.project import Project
lazy from errant_gui.publishing.interchange.dominant_motion import iter_dominant_motion
lazy from errant_gui.publishing.interchange.media_link import create_media_link, list_reel_sources
lazy from errant_gui.shots.lists.elan import (
    DOMINANT_MOTION_TIER,
    FILM_PROPERTY,
    LAST_ID_PROPERTY,
    NOTES_PROPERTY,
    NOTES_TIER,
    SHOTS_TIER,
    TAGS_TIER,
)
lazy from errant_gui.shots.lists.elan_clock import (
    CLOCK_PROPERTY,
    REEL_PROPERTY,
    ElanReel,
    format_clock_property,
    get_frame_milliseconds,
)

_SCHEMA_ATTRIBUTES = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}


class _ElanTierBuilder:
    def __init__(self, film: Film, origin_milliseconds: int) -> None:
        self._origin_milliseconds = origin_milliseconds
        self._clock = film.index.media_clock
        self.elements = list[Element]()
        self.annotation_count = 0
        self._time_slots: list[tuple[int, int, Element]] = []

    def add_tier(self, name: str, parent: str | None = None) -> Element:
        parent_attributes = {"LINGUISTIC_TYPE_REF": "tags", "PARENT_REF": parent} if parent else {}
        self.elements.append(
            Element("TIER", {"LINGUISTIC_TYPE_REF": "timed", "TIER_ID": name} | parent_attributes)
        )
        return self.elements[-1]

    def _add_annotation(self, tier: Element, tag: str, text: str) -> Element:
        self.annotation_count += 1
        element = SubElement(
            SubElement(tier, "ANNOTATION"), tag, ANNOTATION_ID=f"a{self.annotation_count}"
        )
        SubElement(element, "ANNOTATION_VALUE").text = text
        return element

    def add_aligned_annotation(self, tier: Element, frames: range, text: str) -> str:
        element = self._add_annotation(tier, "ALIGNABLE_ANNOTATION", text)
        for slot_ref, frame in ((1, frames.start), (2, frames.stop)):
            milliseconds = get_frame_milliseconds(self._clock, frame) - self._origin_milliseconds
            self._time_slots.append((milliseconds, slot_ref, element))
        return element.attrib["ANNOTATION_ID"]

    def add_reference_annotation(self, tier: Element, parent_id: str, text: str) -> None:
        self._add_annotation(tier, "REF_ANNOTATION", text).set("ANNOTATION_REF", parent_id)

    def build_time_order(self) -> Element:
        time_order = Element("TIME_ORDER")
        sorted_slots = sorted(self._time_slots, key=lambda slot: (slot[0], -slot[1]))
        for number, (milliseconds, slot_ref, element) in enumerate(sorted_slots, 1):
            SubElement(
                time_order, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(milliseconds)
            )
            element.set(f"TIME_SLOT_REF{slot_ref}", f"ts{number}")
        return time_order


def _partition_notes(notes: Iterable[ResolvedNote]) -> list[list[ResolvedNote]]:
    """Partition `notes` into the fewest groups without overlaps, as each ELAN tier requires."""
    groups: list[list[ResolvedNote]] = [[]]
    for resolved in notes:
        available_groups = (
            group for group in groups if not group or group[-1].frames.stop <= resolved.frames.start
        )
        group = next(available_groups, None)
        if group is None:
            group = []
            groups.append(group)
        group.append(resolved)
    return groups


class _ElanTarget:
    """One output document, which covers `frames` of a film. `reel` is None for a whole film."""

    def __init__(
        self,
        output_path: Path,
        frames: range,
        video_path: Path | None,
        reel: ElanReel | None = None,
    ) -> None:
        self.output_path = output_path
        self.frames = frames
        self.video_path = video_path
        self.reel = reel

    def clip_frames(self, frames: range) -> range:
        return range(max(frames.start, self.frames.start), min(frames.stop, self.frames.stop))


def _list_targets(film: Film, output_path: Path) -> list[_ElanTarget]:
    """Return a target for each reel file, because ELAN cannot play several media in sequence."""
    index = film.index
    sources = list_reel_sources(film)
    if not sources:
        is_one_video = not index.is_image_sequence and not index.is_segmented
        return [_ElanTarget(output_path, range(index.frames), film.path if is_one_video else None)]
    clock = index.media_clock
    targets = []
    for number, source in enumerate(sources, 1):
        # Rounding down ensures that no time in the reel falls on the previous frame.
        origin_seconds = clock.get_time(source.frames.start) - source.start_seconds
        reel = ElanReel(
            origin=math.floor(origin_seconds * 1000 + 1e-6),
            start=get_frame_milliseconds(clock, source.frames.start),
            stop=get_frame_milliseconds(clock, source.frames.stop),
        )
        path = output_path.with_stem(f"{output_path.stem}-reel-{number}")
        targets.append(
            _ElanTarget(path if number > 1 else output_path, source.frames, source.path, reel)
        )
    return targets


def _require_replaceable_reel(path: Path, first_path: Path) -> None:
    """Raise `ErrantError` if `path` exists and is not a reel of the export at `first_path`."""
    if path.is_file() and not (first_path.exists() and REEL_PROPERTY.encode() in path.read_bytes()):
        raise ErrantError(
            f"The export needs the name {path.name} too, which is taken. Choose another name."
        )


def _build_header(target: _ElanTarget, properties: dict[str, str]) -> Element:
    header = Element("HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if video_path := target.video_path:
        link = create_media_link(video_path, target.output_path)
        mime_type = mimetypes.guess_type(video_path.name)[0] or "video/*"
        # ELAN tries MEDIA_URL, then its file name beside the document, then RELATIVE_MEDIA_URL.
        # It does not decode percent escapes.
        url = link.absolute_url or f"file:///{video_path.name}"
        media = SubElement(header, "MEDIA_DESCRIPTOR", MEDIA_URL=url, MIME_TYPE=mime_type)
        if link.relative_url:
            media.set("RELATIVE_MEDIA_URL", link.relative_url)
    for name, text in properties.items():
        SubElement(header, "PROPERTY", NAME=name).text = text
    return header


def _collect_link_warnings(film: Film, target: _ElanTarget) -> list[str]:
    """Return a warning if ELAN would not open the video of `target`."""
    if film.index.is_image_sequence:
        return []
    if (video_path := target.video_path) is None:
        return [
            f"ELAN cannot play {film.name} as one film, so the file links no video. Its times "
            "run through the whole film: in ELAN, link a copy that is one video file."
        ]
    link = create_media_link(video_path, target.output_path)
    if link.absolute_url:
        return []
    name = video_path.name
    adjacent_path = target.output_path.with_name(name)
    if adjacent_path.exists() and adjacent_path.resolve() != video_path.resolve():
        return [f"ELAN will open the other {name} in that folder, so check that it is a copy."]
    if link.relative_url:
        return []
    return [
        f"The folder of {name} was left out, because its path holds a user's name. "
        "Put a copy of the film beside the file, or choose the film when ELAN asks."
    ]


def _build_document(
    film: Film, target: _ElanTarget, dominant_motion: Iterable[tuple[range, str]]
) -> Element:
    tiers = _ElanTierBuilder(film, target.reel.origin if target.reel else 0)
    shot_labels = ((shot.frames, f"Shot {shot.number}") for shot in film.shots)
    for tier_name, labels in ((SHOTS_TIER, shot_labels), (DOMINANT_MOTION_TIER, dominant_motion)):
        tier = tiers.add_tier(tier_name)
        for frames, label in labels:
            if clipped_frames := target.clip_frames(frames):
                tiers.add_aligned_annotation(tier, clipped_frames, label)
    exported_notes = {}
    notes = (resolved for resolved in list_notes(film) if target.clip_frames(resolved.frames))
    for number, note_group in enumerate(_partition_notes(notes), 1):
        suffix = f" {number}" if number > 1 else ""
        notes_tier = tiers.add_tier(NOTES_TIER + suffix)
        tags_tier = tiers.add_tier(TAGS_TIER + suffix, NOTES_TIER + suffix)
        for resolved in note_group:
            note = resolved.note
            content = NoteContent(target.clip_frames(resolved.frames), note.text, note.tags)
            annotation_id = tiers.add_aligned_annotation(notes_tier, content.frames, note.text)
            exported_notes[annotation_id] = [note.id, *content.digests]
            if note.tags:
                tiers.add_reference_annotation(tags_tier, annotation_id, ", ".join(note.tags))
    properties = {
        "URN": f"urn:nl-mpi-tools-elan-eaf:{uuid.uuid4()}",
        LAST_ID_PROPERTY: str(tiers.annotation_count),
        FILM_PROPERTY: film.index.fingerprint,
        CLOCK_PROPERTY: format_clock_property(film.index),
        NOTES_PROPERTY: json.dumps(exported_notes),
    }
    if target.reel:
        properties[REEL_PROPERTY] = target.reel.model_dump_json()
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    root = Element(
        "ANNOTATION_DOCUMENT", _SCHEMA_ATTRIBUTES, AUTHOR="", DATE=now, FORMAT="3.0", VERSION="3.0"
    )
    root.extend([_build_header(target, properties), tiers.build_time_order(), *tiers.elements])
    linguistic_types = (
        {"LINGUISTIC_TYPE_ID": "timed", "TIME_ALIGNABLE": "true"},
        {
            "LINGUISTIC_TYPE_ID": "tags",
            "TIME_ALIGNABLE": "false",
            "CONSTRAINTS": "Symbolic_Association",
        },
    )
    for attributes in linguistic_types:
        SubElement(root, "LINGUISTIC_TYPE", attributes, GRAPHIC_REFERENCES="false")
    SubElement(
        root,
        "CONSTRAINT",
        STEREOTYPE="Symbolic_Association",
        DESCRIPTION="One for each parent annotation",
    )
    indent(root, "    ")
    return root


def write_elan(project: Project, film: Film, output_path: Path, force: bool) -> InterchangeReport:
    targets = _list_targets(film, output_path)
    paths = [target.output_path for target in targets]
    for path in paths[1:]:
        _require_replaceable_reel(path, output_path)
    dominant_motion = list(iter_dominant_motion(project, film))
    with staged_output(OutputFiles(paths, get_protected_paths(project), force)) as staged_directory:
        for target in targets:
            document = _build_document(film, target, dominant_motion)
            write_xml(staged_directory / target.output_path.name, document)
    warnings = [warning for target in targets for warning in _collect_link_warnings(film, target)]
    if len(paths) > 1:
        warnings.insert(0, "ELAN cannot play videos in sequence, so each reel has its own file.")
    if not all(project.results.is_complete(film, shot, project.settings) for shot in film.shots):
        warnings.append("Shots that are not analysed yet have no dominant motion.")
    return InterchangeReport(paths, warnings)


FORMAT = InterchangeFormat(
    name="elan",
    suffix=".eaf",
    write=write_elan,
    sort_key=1,
    command_help="Write a film's shots, notes and dominant motion for ELAN.",
    menu_text="Export for ELAN…",
    menu_description="This film's shots, notes and dominant motion, as tiers.",
)
