"""Comparison of films, groups and sets by the distribution of one measure over their shots."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from errant_gui.core.errors import ErrantError
from errant_gui.core.text_format import format_count, format_list
from errant_gui.corpus.columns import COLUMNS, ShotColumn
from errant_gui.corpus.distribution import Distribution, compute_distribution
from errant_gui.corpus.effect_size import EffectSize, ValuesByFilm, estimate_effect_size
from errant_gui.corpus.selection import filter_summaries, list_groups
from errant_gui.corpus.settings import ShotFilter, ShotMeasure
from errant_gui.corpus.summary import ShotSummary
from errant_gui.project.film import Film
from errant_gui.project.lookup import resolve_film
from errant_gui.project.processing_notes import list_processing_notes
from errant_gui.project.project import Project
from errant_gui.project.shot_sets import ShotSets, normalize_label


class SampleKind(StrEnum):
    GROUP = "group"
    SET = "set"
    FILM = "film"


@dataclass(frozen=True)
class Sample:
    """A film, group or set, with the filter that selects its shots."""

    kind: SampleKind
    name: str
    shot_filter: ShotFilter


@dataclass(frozen=True, eq=False)
class SampleStatistics:
    sample: Sample
    values: ValuesByFilm
    distribution: Distribution | None
    """Distribution of the compared measure; None if no shot has a value."""
    shot_lengths: Distribution | None
    effect: EffectSize | None
    """Effect relative to the reference sample. None for the reference, or if it is undefined."""
    warning: str = ""
    """The reason why the effect or its interval is missing."""


@dataclass(frozen=True, eq=False)
class Comparison:
    measure: ShotMeasure
    samples: tuple[SampleStatistics, ...]
    """The first is the reference."""
    notes: tuple[str, ...]
    """Sentences on omitted shots and on films that were processed differently."""

    @property
    def column(self) -> ShotColumn:
        return COLUMNS[self.measure]


def _create_film_sample(project: Project, film: Film) -> Sample:
    """Return the sample of `film`. The file name is added to a caption that is not unique."""
    is_unique = sum(other.caption == film.caption for other in project.films.values()) == 1
    name = film.caption if is_unique else f"{film.caption} [{film.display_name}]"
    return Sample(SampleKind.FILM, name, ShotFilter(film=film.id))


def list_samples(project: Project) -> list[Sample]:
    """Return every group, set and film of `project`, in that order."""
    set_names = [shot_set.name for shot_set in project.get_document(ShotSets).sets]
    return [
        *(Sample(SampleKind.GROUP, name, ShotFilter(group=name)) for name in list_groups(project)),
        *(Sample(SampleKind.SET, name, ShotFilter(in_set=name)) for name in set_names),
        *(_create_film_sample(project, film) for film in project.films.values()),
    ]


def list_default_samples(project: Project) -> list[Sample]:
    """Return the groups if there are at least two, and otherwise the films."""
    kind = SampleKind.GROUP if len(list_groups(project)) > 1 else SampleKind.FILM
    return [sample for sample in list_samples(project) if sample.kind is kind]


def resolve_sample(project: Project, name: str | int) -> Sample:
    """Return the group, set or film `name`. A prefix such as "set:" resolves an ambiguity."""
    prefix, _, suffix = str(name).partition(":")
    kinds = [kind for kind in SampleKind if kind == normalize_label(prefix) and suffix]
    label = suffix.strip() if kinds else name
    kinds = kinds or list(SampleKind)
    named_samples = [item for item in list_samples(project) if item.kind is not SampleKind.FILM]
    matches = [
        sample
        for sample in named_samples
        if sample.kind in kinds and normalize_label(sample.name) == normalize_label(str(label))
    ]
    advice = ""
    if SampleKind.FILM in kinds:
        try:
            matches.append(_create_film_sample(project, resolve_film(project, label)))
        except ErrantError as error:
            advice = f"{error} "
    if len(matches) > 1:
        options = format_list([f"“{sample.kind}:{label}”" for sample in matches], "or")
        raise ErrantError(f"“{label}” is ambiguous. Write {options}.")
    if not matches:
        names = ", ".join(f"{sample.kind}:{sample.name}" for sample in named_samples) or "none"
        advice = advice or f"There is no {kinds[0]} “{label}”. "
        raise ErrantError(f"{advice}Groups and sets: {names}.")
    return matches[0]


def _collect_values(summaries: Iterable[ShotSummary], measure: ShotMeasure) -> ValuesByFilm:
    values_by_film: dict[int, list[float]] = {}
    for summary in summaries:
        if (value := getattr(summary, measure)) is not None:
            values_by_film.setdefault(summary.film.id, []).append(value)
    return {film_id: np.array(values, float) for film_id, values in values_by_film.items()}


def _iter_notes(summaries: Sequence[ShotSummary], measure: ShotMeasure) -> Iterator[str]:
    counts: Counter[str] = Counter()
    for summary in summaries:
        if summary.exclusion:
            counts["excluded"] += 1
        elif not summary.shot.is_final or getattr(summary, measure) is None:
            counts["not analysed yet" if summary.is_pending else "without this measure"] += 1
    if phrases := [f"{format_count(count, 'shot')} {label}" for label, count in counts.items()]:
        yield f"Left out: {format_list(phrases)}."
    films = (summary.film for summary in summaries)
    yield from list_processing_notes(films, timing_only=measure is ShotMeasure.DURATION)


def compare_samples(
    project: Project,
    summaries: Sequence[ShotSummary],
    samples: Sequence[Sample],
    measure: ShotMeasure,
) -> Comparison:
    """Describe each of `samples`, and compare each with the first. Excluded shots are omitted."""
    if not samples:
        raise ErrantError("There is nothing to compare. Choose films, groups or sets.")
    all_rows: dict[ShotSummary, None] = {}
    reference_rows: set[ShotSummary] = set()
    results: list[SampleStatistics] = []
    for sample in samples:
        rows = filter_summaries(project, summaries, sample.shot_filter)
        all_rows |= dict.fromkeys(rows)
        rows = [row for row in rows if row.shot.is_final and not row.exclusion]
        values = _collect_values(rows, measure)
        durations = _collect_values(rows, ShotMeasure.DURATION)
        effect = None
        warning = ""
        if not results:
            reference_rows = set(rows)
        if not values:
            warning = f"“{sample.name}” has no shot with this measure."
        elif results and (shared_count := len(reference_rows.intersection(rows))):
            warning = (
                f"“{sample.name}” shares {format_count(shared_count, 'shot')} with "
                f"“{samples[0].name}”, so they cannot be compared."
            )
        elif results and results[0].values:
            effect = estimate_effect_size(values, results[0].values)
            warning = effect.no_interval_reason
        distribution = compute_distribution(values) if values else None
        shot_lengths = compute_distribution(durations) if durations else None
        results.append(
            SampleStatistics(sample, values, distribution, shot_lengths, effect, warning)
        )
    return Comparison(measure, tuple(results), tuple(_iter_notes(list(all_rows), measure)))
