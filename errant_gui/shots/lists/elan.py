"""Parsing of ELAN files (.eaf) into tiers of time-aligned annotations."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
from pydantic import TypeAdapter, ValidationError

from errant_gui.core.errors import ShotListError
from errant_gui.core.paths import count_common_trailing_parts
from errant_gui.media.index import FilmIndex
from errant_gui.shots.lists.elan_clock import (
    CLOCK_PROPERTY,
    REEL_PROPERTY,
    ElanClock,
    ElanReel,
    infer_legacy_clock,
    parse_clock_property,
)
from errant_gui.shots.lists.frame_mapper import map_numbered_entries
from errant_gui.shots.lists.headers import contains_shot_keyword, is_shot_keyword, normalize_words
from errant_gui.shots.lists.model import (
    ParsedShotList,
    ShotList,
    ShotListEntry,
    ShotListTarget,
    ShotListUnit,
    TimeUnit,
)
from errant_gui.shots.lists.source_file import ShotListFile
from errant_gui.shots.lists.xml_parser import XML_ERRORS, parse_xml

_ROOT_TAG = "ANNOTATION_DOCUMENT"
_MAX_TIME_MS = 1000 * 3600 * 1000

SHOTS_TIER = "Shots"
NOTES_TIER = "Notes"
TAGS_TIER = "Tags"
DOMINANT_MOTION_TIER = "Dominant motion"
FILM_PROPERTY = "errant-film"
"""Header property that holds the film's fingerprint."""
NOTES_PROPERTY = "errant-notes"
"""Header property that maps each annotation to its note's id and field digests at export."""
LAST_ID_PROPERTY = "lastUsedAnnotationId"

_EXPORTED_NOTES_ADAPTER = TypeAdapter(dict[str, tuple[str, str, str, str]])
_SEGMENTATION_PATTERN = re.compile(r"\b(?:boundar|segment|list)")
"""Matches a tier that segments the film, such as "Shot boundaries", but not "Shot scale"."""


@dataclass(frozen=True)
class ElanAnnotation:
    """One annotation of a tier."""

    id: str
    start_seconds: float
    end_seconds: float
    text: str
    parent_id: str | None = None
    """Id of the annotation that this one refers to and inherits its times from."""

    def delay(self, seconds: float) -> ElanAnnotation:
        return replace(
            self, start_seconds=self.start_seconds + seconds, end_seconds=self.end_seconds + seconds
        )

    def to_frame_range(self, clock: ElanClock) -> range:
        """Return the annotated frames. The range may be empty or extend beyond the film."""
        return range(clock.find_frame(self.start_seconds), clock.find_frame(self.end_seconds))


@dataclass(frozen=True)
class ElanMedium:
    """A linked media file."""

    urls: Sequence[str]
    """Its relative and absolute URL, each also with escapes decoded."""
    origin_seconds: float
    """Time in the file at which the document's time is 0. It synchronizes several media."""
    is_audio: bool


@dataclass(frozen=True)
class ElanDocument:
    """Contents of an ELAN file. `select_medium` converts its times to those of one media file."""

    media: Sequence[ElanMedium]
    properties: Mapping[str, str]
    tiers: Mapping[str, Sequence[ElanAnnotation]]

    @property
    def videos(self) -> Sequence[ElanMedium]:
        return [medium for medium in self.media if not medium.is_audio] or self.media

    @property
    def media_urls(self) -> list[str]:
        return [url for medium in self.videos for url in medium.urls]

    def select_medium(self, film_path: str) -> ElanDocument:
        """Return a copy with the times of the linked video whose URL best matches `film_path`."""
        scores = [
            max((count_common_trailing_parts(film_path, url) for url in medium.urls), default=0)
            for medium in self.videos
        ]
        best_score = max(scores, default=0)
        origins = {
            medium.origin_seconds
            for medium, score in zip(self.videos, scores, strict=True)
            if score == best_score
        }
        if len(origins) > 1:
            raise ShotListError(
                "The file links several videos with different offsets, and none is known to be "
                f"this film: {', '.join(dict.fromkeys(self.media_names[:8]))}. In ELAN, link the "
                "film itself under Edit ▸ Linked Files."
            )
        return self.delay(max(origins, default=0))

    def delay(self, seconds: float) -> ElanDocument:
        tiers = {
            name: [annotation.delay(seconds) for annotation in tier]
            for name, tier in self.tiers.items()
        }
        return replace(self, tiers=tiers)

    @property
    def media_names(self) -> list[str]:
        return [url.rpartition("/")[2] for url in self.media_urls]

    def parse_exported_notes(self) -> dict[str, tuple[str, str, str, str]]:
        """Return the value of `NOTES_PROPERTY`, or {} if it is missing or invalid."""
        try:
            return _EXPORTED_NOTES_ADAPTER.validate_json(self.properties.get(NOTES_PROPERTY, "{}"))
        except ValidationError:
            return {}

    def parse_reel(self) -> ElanReel | None:
        """Return the value of `REEL_PROPERTY`, or None if the document covers a whole film."""
        if REEL_PROPERTY not in self.properties:
            return None
        try:
            return ElanReel.model_validate_json(self.properties[REEL_PROPERTY])
        except ValidationError:
            raise ShotListError(
                f"The property {REEL_PROPERTY} is invalid, so the reel is unknown. Export the "
                "film for ELAN again."
            ) from None

    def create_clock(self, index: FilmIndex) -> ElanClock:
        """Return the conversion from this document's times to the frames of `index`."""
        if CLOCK_PROPERTY in self.properties:
            return parse_clock_property(self.properties[CLOCK_PROPERTY], index)
        if FILM_PROPERTY not in self.properties:
            return ElanClock(index.media_clock)
        note_ids = self.parse_exported_notes()
        annotations = [annotation for tier in self.tiers.values() for annotation in tier]
        segments = [*self.tiers.get(SHOTS_TIER, ()), *self.tiers.get(DOMINANT_MOTION_TIER, ())]
        exported_annotations = [*segments, *(item for item in annotations if item.id in note_ids)]
        end_seconds = max((segment.end_seconds for segment in segments), default=0)
        # Ids were consecutive at export, so a missing successor means a deleted last segment.
        ids = {annotation.id for annotation in annotations}
        is_end_intact = self.properties[FILM_PROPERTY] == index.fingerprint and any(
            f"a{int(match[1]) + 1}" in ids or match[1] == self.properties.get(LAST_ID_PROPERTY)
            for segment in segments
            if segment.end_seconds == end_seconds
            and (match := re.fullmatch(r"a(\d{1,9})", segment.id))
        )
        exported_times = frozenset(
            seconds
            for annotation in exported_annotations
            for seconds in (annotation.start_seconds, annotation.end_seconds)
        )
        return infer_legacy_clock(index, exported_times, end_seconds, is_end_intact)

    @property
    def shot_tier_name(self) -> str | None:
        """Name of the tier that segments the film into shots, or None if there is none."""
        time_aligned_names = [
            name for name, tier in self.tiers.items() if tier and tier[0].parent_id is None
        ]
        segmentation_names = [
            name
            for name in time_aligned_names
            if contains_shot_keyword(name) and _SEGMENTATION_PATTERN.search(normalize_words(name))
        ]
        names = list(filter(is_shot_keyword, time_aligned_names)) or segmentation_names
        if (
            len(
                {
                    tuple(
                        (annotation.start_seconds, annotation.end_seconds)
                        for annotation in self.tiers[name]
                    )
                    for name in names
                }
            )
            > 1
        ):
            quoted_names = " and ".join(f"“{name}”" for name in names)
            raise ShotListError(
                f"The tiers {quoted_names} disagree on the shots. Rename all but one."
            )
        return next(iter(names), None)

    def to_shot_list(self, index: FilmIndex) -> ShotList:
        """Return the shots of the shot tier as frames of the film that `index` describes."""
        tier_name = self.shot_tier_name
        if tier_name is None:
            raise ShotListError("No tier holds the shots. In ELAN, name that tier “Shots”.")
        clock = self.create_clock(index)
        frame_ranges = [annotation.to_frame_range(clock) for annotation in self.tiers[tier_name]]
        if len(self.media) > 1:  # Another medium may start earlier or last longer than the film.
            frame_ranges = [
                range(max(frames.start, 0), min(frames.stop, index.frames))
                for frames in frame_ranges
            ]
        entries = [
            ShotListEntry(number, str(frame_range.start), str(frame_range.stop))
            for number, frame_range in enumerate(frame_ranges, 1)
            if frame_range
        ]
        if not entries:
            raise ShotListError(
                f"No annotation of the tier “{tier_name}” lasts a frame. Check it in ELAN."
            )
        parsed_list = ParsedShotList(entries, f"the tier “{tier_name}”", TimeUnit.FRAMES)
        shot_list = map_numbered_entries(
            parsed_list, index, ShotListUnit.FRAMES_FROM_0, "annotation"
        )
        return replace(
            shot_list,
            notes=(f"The cuts are those of the tier “{tier_name}”.", *shot_list.notes[1:]),
        )


def is_elan_file(path: Path) -> bool:
    return path.suffix.lower() == ".eaf"


def is_elan(file: ShotListFile, _: ShotListTarget) -> bool:
    return is_elan_file(file.path) or file.xml_root_tag == _ROOT_TAG


def read_elan_shots(file: ShotListFile, target: ShotListTarget) -> ShotList:
    document = parse_elan(file).select_medium(target.film.name or "")
    if document.parse_reel() and target.film.name not in document.media_names:
        raise ShotListError(
            "The file covers one reel, not the whole film. Add the film to a project, and then "
            "import the file with errant import."
        )
    return document.to_shot_list(target.index)


def parse_elan(file: ShotListFile) -> ElanDocument:
    try:
        root = parse_xml(file.data)
        if root.tag != _ROOT_TAG:
            raise ValueError(f"it holds {root.tag}")
        return _parse_document(root)
    except XML_ERRORS as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ShotListError(
            f"“{file.path.name}” is not a whole ELAN file ({reason}). Open it in ELAN, delete "
            "any tiers that Errant does not need, and save it again."
        ) from None


def _parse_milliseconds(text: str) -> int:
    milliseconds = int(text)
    if abs(milliseconds) > _MAX_TIME_MS:
        raise ValueError(f"a time is beyond {_MAX_TIME_MS // 3_600_000:,} hours")
    return milliseconds


def _parse_time_slots(root: ElementTree.Element) -> dict[str, float]:
    """Map each time slot id to its time in seconds, interpolating slots that have no value."""
    slots = root.findall("TIME_ORDER/TIME_SLOT")
    explicit_times = {
        slot_index: _parse_milliseconds(slot.attrib["TIME_VALUE"])
        for slot_index, slot in enumerate(slots)
        if "TIME_VALUE" in slot.attrib
    }
    times = np.interp(
        range(len(slots)), list(explicit_times) or [0], list(explicit_times.values()) or [0]
    )
    slot_ids = (slot.attrib["TIME_SLOT_ID"] for slot in slots)
    return dict(zip(slot_ids, (times / 1000).tolist(), strict=True))


def _parse_medium(descriptor: ElementTree.Element) -> ElanMedium:
    urls = [
        url.replace("\\", "/")
        for attribute in ("RELATIVE_MEDIA_URL", "MEDIA_URL")
        if (url := descriptor.get(attribute))
    ]
    return ElanMedium(
        [spelling for url in urls for spelling in (url, unquote(url))],
        _parse_milliseconds(descriptor.get("TIME_ORIGIN", "0")) / 1000,
        descriptor.get("MIME_TYPE", "").startswith("audio"),
    )


def _parse_document(root: ElementTree.Element) -> ElanDocument:
    times = _parse_time_slots(root)
    elements = {
        element.attrib["ANNOTATION_ID"]: element for element in root.iterfind("TIER/ANNOTATION/*")
    }

    def parse_annotation(element: ElementTree.Element) -> ElanAnnotation:
        aligned_element = element
        for _ in range(64):  # A corrupt file may contain a reference cycle.
            if "ANNOTATION_REF" not in aligned_element.attrib:
                break
            aligned_element = elements[aligned_element.attrib["ANNOTATION_REF"]]
        start, end = (
            times[aligned_element.attrib[f"TIME_SLOT_REF{slot_number}"]] for slot_number in (1, 2)
        )
        text = element.findtext("ANNOTATION_VALUE", "").strip()
        return ElanAnnotation(
            element.attrib["ANNOTATION_ID"], start, end, text, element.get("ANNOTATION_REF")
        )

    tiers = {
        tier.attrib["TIER_ID"]: sorted(
            map(parse_annotation, tier.iterfind("ANNOTATION/*")),
            key=lambda entry: entry.start_seconds,
        )
        for tier in root.iterfind("TIER")
    }
    properties = {
        property_element.get("NAME", ""): property_element.text or ""
        for property_element in root.iterfind("HEADER/PROPERTY")
    }
    return ElanDocument(
        list(map(_parse_medium, root.iterfind("HEADER/MEDIA_DESCRIPTOR"))), properties, tiers
    )
