"""Generation of a methods paragraph that describes how a project was analyzed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import MAX_RANK, DictionaryScope, DictionarySettings
from errant_gui.core.text_format import format_list
from errant_gui.core.timecode import format_frame_rate
from errant_gui.matching.methods import describe_matching
from errant_gui.motion.camera_classifier import MIN_CAMERA_SPEED
from errant_gui.motion.decomposition import STABLE_THRESHOLD_FACTOR
from errant_gui.motion.flow.backends import FLOW_BACKENDS
from errant_gui.motion.grid import GRID_COLUMNS, GRID_ROWS, UNIT_WIDTH
from errant_gui.project.export_checks import (
    describe_flow_filter,
    require_complete_analysis,
)
from errant_gui.project.film import Film
from errant_gui.project.processing_notes import describe_decode_overrides
from errant_gui.project.project import Project
from errant_gui.project.velocities import SPEED_UNIT_NAME
from errant_gui.shots.exclusions import ExclusionReason

_DICTIONARY_REFERENCES = (
    "Rodriguez, H. (2018). Errant: The Kinetic Propensity of Images.",
    "Yuan, Z. and Oja, E. (2005). Projective nonnegative matrix factorization for image "
    "compression and feature extraction. Image Analysis, SCIA 2005, LNCS 3540.",
)
_MAX_NAMED_FILMS = 5


def _describe_film(film: Film) -> str:
    index = film.index
    rate_text = (
        "a variable rate"
        if index.has_variable_rate
        else f"{format_frame_rate(index.rate)} frames a second"
    )
    frames_text = f"{text_format.format_count(index.frames, 'frame')} at {rate_text}"
    if film.caption == film.display_name:
        return f"{film.caption} ({frames_text})"
    return f"{film.caption} [{film.display_name}, {frames_text}]"


def _format_film_names(selected_films: Sequence[Film], all_films: Sequence[Film]) -> str:
    if len(selected_films) == len(all_films):
        return "the film" if len(all_films) == 1 else "all the films"
    return format_list([film.caption for film in selected_films])


def _describe_films_and_cuts(films: Sequence[Film]) -> Iterator[str]:
    frames_text = text_format.format_count(sum(film.index.frames for film in films), "frame")
    names_each_film = len(films) <= _MAX_NAMED_FILMS
    films_text = (
        format_list([_describe_film(film) for film in films])
        if names_each_film
        else f"{len(films)} films ({frames_text} in all)"
    )
    program = f"Errant {version('errant-gui')}"
    yield f"We analysed {films_text} with {program}, which follows the method of Rodriguez (2018)."
    if deduplicated_films := [
        film for film in films if film.index.frames != film.index.stored_frames
    ]:
        names_text = _format_film_names(deduplicated_films, films)
        yield f"Frames that the transfer repeats were removed from {names_text}."
    for phrase in dict.fromkeys(filter(None, map(describe_decode_overrides, films))):
        overridden_films = [film for film in films if describe_decode_overrides(film) == phrase]
        yield f"We read {_format_film_names(overridden_films, films)} with the {phrase}."
    films_with_shot_list = [film for film in films if film.edits.listed]
    if not films_with_shot_list:
        origin_text = "detected automatically"
    elif len(films_with_shot_list) == len(films):
        origin_text = "taken from a shot list"
    else:
        names_text = _format_film_names(films_with_shot_list, films)
        origin_text = f"taken from a shot list for {names_text} and otherwise detected"
    shot_count = sum(len(film.shots) for film in films)
    correction_count = 0
    for film in films:
        imported_starts = set(film.edits.listed or ())
        correction_count += sum(
            (stored_frame in imported_starts) != is_cut
            for stored_frame, is_cut in film.edits.marks.items()
        )
    corrections_text = ""
    if correction_count:
        corrections_text = (
            f", with {text_format.format_count(correction_count, 'cut')} added or removed by hand"
        )
    shots_text = text_format.format_count(shot_count, "shot")
    yield f"Cuts were {origin_text}{corrections_text}, giving {shots_text}."


def _describe_exclusions(films: Sequence[Film], settings: DictionarySettings) -> Iterator[str]:
    frame_counts: Counter[str] = Counter()
    for film in films:
        for exclusion in film.list_exclusions(settings):
            is_chosen = exclusion.reason is ExclusionReason.USER
            cause = "chosen by hand" if is_chosen else f"detected as {exclusion.reason.label}"
            frame_counts[cause] += len(exclusion.frames)
    if frame_counts:
        total_text = text_format.format_count(frame_counts.total(), "frame")
        causes_text = ", ".join(f"{count:,} {cause}" for cause, count in frame_counts.items())
        yield f"Learning, matching and statistics left out {total_text} ({causes_text})."
    elif settings.skip_transitions:
        yield "No frames were excluded, and none were detected as fades, irises or intertitles."
    else:
        yield "No frames were excluded; fades, irises and intertitles count as motion."


def _describe_flow(project: Project, films: Sequence[Film]) -> Iterator[str]:
    flow_settings = project.settings.flow
    dictionary_settings = project.settings.dictionary
    gain_text = ", after matching their brightness," if flow_settings.match_gain else ""
    yield (
        f"Optical flow between successive frames{gain_text} was measured by "
        f"{FLOW_BACKENDS[flow_settings.method].description}, and averaged on a grid of "
        f"{GRID_COLUMNS} × {GRID_ROWS} points."
    )
    if flow_settings.robust:
        yield (
            "Gate weave was removed, and motion that differed from the camera's was weighted by "
            "how much it improved the alignment of the frames. Large displacements were first "
            "found by cross-correlation. Pairs that could not be aligned were left out of a shot's "
            "dictionary, unless they were the majority."
        )
    if dictionary_settings.spread_holds and flow_settings.robust:
        yield "The beat that repeated or blended frames leave in speed was removed."
    elif dictionary_settings.spread_holds:
        yield "Motion that follows a held frame was spread over the time of the hold."
    for clause in dict.fromkeys(
        filter(None, (describe_flow_filter(film.edits.motion) for film in films))
    ):
        filtered_films = [
            film for film in films if describe_flow_filter(film.edits.motion) == clause
        ]
        names_text = _format_film_names(filtered_films, films)
        yield f"The flow of {names_text} was taken{clause.removeprefix(',')}."


def _describe_camera_movement(films: Sequence[Film]) -> Iterator[str]:
    correction_count = sum(len(film.edits.camera) for film in films)
    passages_text = text_format.format_count(correction_count, "passage")
    corrections_text = f", and was corrected by hand in {passages_text}" if correction_count else ""
    yield (
        "Camera movement was classified from the background's translation, zoom, roll and "
        f"parallax, counting less than {MIN_CAMERA_SPEED:g} picture widths a second as "
        f"static{corrections_text}."
    )


def _describe_shot_dictionaries(
    settings: DictionarySettings, films: Sequence[Film]
) -> Iterator[str]:
    centering_text = "centred" if settings.centre else "uncentred"
    if settings.rank:
        rank_text = f"was set to {settings.rank}"
    elif settings.stable:
        rank_text = (
            f"was the number of {centering_text} eigenvalues above "
            f"{100 * STABLE_THRESHOLD_FACTOR * settings.rank_threshold:g}% of their sum, and at "
            f"most {MAX_RANK}"
        )
    else:
        rank_text = (
            f"was the last at which the {centering_text} "
            f"eigenvalues still fell by {100 * settings.rank_threshold:g}% of their sum"
        )
    threshold_text = f"{100 * settings.parts_threshold:g}%"
    if settings.stable:
        number_text = (
            f"was at most {settings.parts}"
            if settings.parts
            else f"followed the eigenvalues above {threshold_text} and the fits' agreement"
        )
        yield (
            "In each shot, frames were weighted so that brief, fast events did not dominate, and "
            "the flow's components were grouped into sub-dictionaries by their time courses, as "
            "the consensus of perturbed fits of soft spherical k-means. This departs from "
            f"Rodriguez (2018). The number of groups {number_text}. Each group was then split into "
            "elementary motions by projective non-negative matrix factorisation (Yuan and Oja "
            f"2005). The shot's total rank {rank_text}."
        )
    else:
        grouping_text = (
            f"at most {settings.parts}" if settings.parts else f"threshold {threshold_text}"
        )
        yield (
            "Each shot's flow was split into elementary motions by projective non-negative matrix "
            f"factorisation (Yuan and Oja 2005), whose rank {rank_text}. Factorising their "
            f"activations in turn grouped them into sub-dictionaries ({grouping_text})."
        )
    if override_count := sum(len(film.edits.shots) for film in films):
        shots_text = text_format.format_count(override_count, "shot")
        yield f"The rank or the number of groups was set by hand for {shots_text}."
    if merge_count := sum(bool(part.members) for film in films for part in film.edits.parts):
        groups_text = text_format.format_count(merge_count, "group")
        yield f"Sub-dictionaries were merged by hand into {groups_text}."


def build_methods_paragraph(project: Project) -> str:
    """Return the paragraph, followed by an empty line and its references."""
    films = list(project.films.values())
    settings = project.settings
    if not films:
        raise ErrantError("The project has no films. Add one, and let it be analysed.")
    require_complete_analysis(project)
    factors_text = text_format.format_count(settings.shared.factors, "factor")
    scope_text = (
        "each film"
        if settings.shared.scope is DictionaryScope.FILM
        else _format_film_names(films, films)
    )
    sentences = [
        *_describe_films_and_cuts(films),
        *_describe_exclusions(films, settings.dictionary),
        *_describe_flow(project, films),
        *_describe_camera_movement(films),
    ]
    if settings.shared.everywhere:
        sentences.append(
            f"Every shot was described by one dictionary of {factors_text}, learned from "
            f"{scope_text} by projective non-negative matrix factorisation (Yuan and Oja 2005)."
        )
    else:
        sentences += _describe_shot_dictionaries(settings.dictionary, films)
        sentences.append(
            f"Comparisons use one dictionary of {factors_text}, learned from {scope_text}."
        )
    sentences.append(
        f"Speeds are means over the picture in {SPEED_UNIT_NAME}, and durations are in seconds, "
        "both at each film's corrected frame rate. Exported arrays and the columns of speed and "
        f"activation that name no unit are in pixels per frame of a picture {UNIT_WIDTH:g} wide."
    )
    if settings.dictionary.detect_still:
        sentences.append("Shots whose motion was no more than noise were counted as still.")
    sentences += describe_matching(project)
    references = sorted([FLOW_BACKENDS[settings.flow.method].reference, *_DICTIONARY_REFERENCES])
    return "\n".join([" ".join(sentences), "", *references])
