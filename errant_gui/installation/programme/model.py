"""Stored model of the programme: the shots and title cards that the operator selected."""

import os
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator

from errant_gui.core.project_settings import StreaklineStyle
from errant_gui.core.settings import MAX_SUB_DICTIONARIES, ProjectDocument, Settings
from errant_gui.project.film import Film, Shot
from errant_gui.project.project import PROGRAMME_DOCUMENT_NAME

MAX_CARD_TEXT_LENGTH = 2000
NO_AUDIO = "none"
FILM_AUDIO = "film"


class EntryTransition(StrEnum):
    CUT = "cut"
    DISSOLVE = "dissolve"
    FADE = "fade through black"


class TileLabels(StrEnum):
    NONE = "none"
    NUMBERS = "numbers"
    NAMES = "names"


class WallLook(StrEnum):
    EMBER = "ember"
    SILVER = "silver"
    TIDE = "tide"
    NOCTURNE = "nocturne"


class ProgrammeRate(StrEnum):
    AUTOMATIC = "as the films"
    NTSC_FILM = "23.976"
    FILM = "24"
    PAL = "25"
    NTSC = "29.97"
    THIRTY = "30"
    FIFTY = "50"
    SIXTY = "60"


class _BaseEntry(Settings):
    transition: EntryTransition = Field(
        default=EntryTransition.CUT,
        title="Transition",
        description="The transition from the previous entry. The first entry follows the last.",
    )
    transition_seconds: float = Field(
        default=1.0,
        ge=0.1,
        le=10,
        title="Duration",
        description="How long the dissolve or fade lasts. It takes at most half of each neighbour.",
        json_schema_extra={"format": "{:.1f} s", "scale": "log"},
    )


class Clip(_BaseEntry):
    """A shot in the programme, identified by the stored frames `first` to `last` inclusive.

    If the film's cuts change, the clip resolves to the shots that now cover those frames.
    """

    kind: Literal["shot"] = "shot"
    film: str
    """Fingerprint of the film."""
    film_name: str
    """Distinguishes copies with the same fingerprint, and names a film that has been removed."""
    first: int = Field(ge=0)
    last: int = Field(ge=0)
    speed: float = Field(
        default=1.0,
        ge=1 / 16,
        le=4,
        title="Speed",
        description="Below 1×, the slow-motion network synthesises the frames in between.",
    )
    look: StreaklineStyle | None = None
    """Streakline style. None uses the project's style."""
    if_moving: bool = False
    """Whether to omit the clip if analysis finds the shot static, as in the default programme."""
    trim: tuple[int, int] | None = None
    """The first and last stored frames to play. None applies `Programme.max_shot_seconds`."""
    gestus: bool = Field(
        default=False,
        title="Gestus",
        description="Show the shot among its eight closest matches, not its reconstruction.",
    )

    @field_validator("trim")
    @classmethod
    def _validate_trim(cls, trim: tuple[int, int] | None) -> tuple[int, int] | None:
        if trim and not 0 <= trim[0] <= trim[1]:
            raise ValueError("It must be (first, last), with 0 ≤ first ≤ last")
        return trim

    def with_passage(self, film: Film, frames: range) -> Self:
        """Return a copy that is trimmed to the film frames `frames`."""
        return self.changed(trim=tuple(map(film.index.to_stored_frame, (frames[0], frames[-1]))))

    @classmethod
    def from_shot(cls, film: Film, shot: Shot, if_moving: bool = False) -> Self:
        first, last = map(film.index.to_stored_frame, (shot.frames.start, shot.frames[-1]))
        return cls(
            film=film.index.fingerprint,
            film_name=film.name,
            first=first,
            last=last,
            if_moving=if_moving,
        )


class Card(_BaseEntry):
    """A title card: text on black. The first line of each side is its heading."""

    kind: Literal["card"] = "card"
    left: str = Field(
        default="",
        max_length=MAX_CARD_TEXT_LENGTH,
        title="Left",
        description="Words for the left of the wall, in any script. The first line is larger.",
    )
    right: str = Field(
        default="",
        max_length=MAX_CARD_TEXT_LENGTH,
        title="Right",
        description="Words for the right of the wall, such as a translation.",
    )
    seconds: float = Field(
        default=4.0,
        ge=0.5,
        le=120,
        title="Shown for",
        description="How long the card stays on the wall.",
        json_schema_extra={"format": "{:.1f} s", "scale": "log"},
    )


ProgrammeEntry = Clip | Card


class Programme(ProjectDocument):
    """The sequence of shots and title cards that the installation plays in a loop."""

    NAME: ClassVar[str] = PROGRAMME_DOCUMENT_NAME

    entries: tuple[Annotated[ProgrammeEntry, Field(discriminator="kind")], ...] | None = None
    """None selects the default: every shot that has motion."""
    rate: ProgrammeRate = Field(
        default=ProgrammeRate.AUTOMATIC,
        title="Frame rate",
        description="The frames a second on the wall. Every film keeps its own pace at any rate.",
    )
    wall_look: WallLook = Field(
        default=WallLook.EMBER,
        title="Wall look",
        description="Ember is ivory and amber. Silver is monochrome. In Tide, the film fades in "
        "and out under the lines. Nocturne has lines alone.",
    )
    crop_to_fill: bool = Field(
        default=False,
        title="Crop to fill",
        description="Crop every film to its channel's shape, so that the outline never changes.",
    )
    tile_count: int | None = Field(
        default=4,
        ge=1,
        le=MAX_SUB_DICTIONARIES,
        title="Tiles",
        description="The tiles show the most active sub-dictionaries, and spare ones show "
        "close-ups. All gives each sub-dictionary one tile, so the grid changes with the shot.",
        json_schema_extra={"none": "All"},
    )
    max_shot_seconds: float | None = Field(
        default=20.0,
        ge=2,
        le=600,
        title="Long takes",
        description="A longer shot plays only its liveliest passage of this length, unless you "
        "trim it yourself.",
        json_schema_extra={"format": "{:.0f} s", "none": "Whole", "scale": "log"},
    )
    audio: str = Field(
        default=NO_AUDIO,
        title="Audio",
        description="What Present and the export play, at EBU R 128 loudness. A file is cut or "
        "repeated to fit the loop. The preview is silent.",
    )
    """`NO_AUDIO`, `FILM_AUDIO` or the absolute path of an audio file."""
    labels: TileLabels = Field(
        default=TileLabels.NONE,
        title="Tile labels",
        description="What is written under each sub-dictionary's tile.",
    )
    mark_synthetic: bool = Field(
        default=True,
        title="Mark slow motion",
        description="Say in the margin that slow motion's frames are made up. An "
        "exported file's own notes always say so.",
    )

    @field_validator("audio", mode="before")
    @classmethod
    def _normalize_audio(cls, audio: object) -> str:
        if isinstance(audio, os.PathLike):
            return str(Path(audio).absolute())
        if not isinstance(audio, str) or "\0" in audio or not (text := audio.strip().strip("\"'")):
            raise ValueError("It must be none, film or the path of an audio file")
        if text.lower() in (NO_AUDIO, FILM_AUDIO):
            return text.lower()
        # The project may have been saved on another operating system.
        is_absolute = PureWindowsPath(text).is_absolute() or PurePosixPath(text).is_absolute()
        # Unlike `Path.expanduser`, this does not raise for a name such as "~draft.wav".
        return text if is_absolute else str(Path(os.path.expanduser(text)).absolute())  # noqa: PTH111

    @property
    def audio_path(self) -> Path | None:
        return None if self.audio in (NO_AUDIO, FILM_AUDIO) else Path(self.audio)

    def append_shots(self, shots: Iterable[tuple[Film, Shot]]) -> Programme:
        """Return a copy with `shots` at its end. They replace the default programme."""
        clips = (Clip.from_shot(film, shot) for film, shot in shots)
        return self.changed(entries=(*(self.entries or ()), *clips))
