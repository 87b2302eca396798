"""Writer of analysis records: hashes of a project's films and summaries of its results."""

import hashlib
import platform
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np

from errant_gui.analysis.content_check import verify_film_file
from errant_gui.core import paths
from errant_gui.core.staged_output import staged_file
from errant_gui.futures.settings import FuturesSettings
from errant_gui.matching.settings import MatchViewSettings
from errant_gui.matching.verdicts import MatchVerdicts
from errant_gui.media.content_hash import compute_sha256, get_sample_hash, list_film_files
from errant_gui.media.index import READER_VERSION
from errant_gui.project.edits import FactorOverrides
from errant_gui.project.export_checks import translate_cache_errors, validate_export_path
from errant_gui.project.film import Film, Shot
from errant_gui.project.project import Project
from errant_gui.project.results import METHOD_VERSION
from errant_gui.project.shared_dictionary.series import compute_film_series
from errant_gui.project.shot_sets import ShotSets
from errant_gui.publishing.record.methods import build_methods_paragraph
from errant_gui.publishing.record.model import (
    AnalysisRecord,
    DictionarySummary,
    FilmRecord,
    FilmResultSummary,
    ShotResultSummary,
)

_LIBRARIES = ("numpy", "scipy", "numba", "av", "opencv-python-headless", "torch")
_PAIRS_PER_BLOCK = 1024


def get_software_versions() -> dict[str, str]:
    versions = {
        "errant": version("errant-gui"),
        "method": str(METHOD_VERSION),
        "reader": str(READER_VERSION),
    }
    versions |= {
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
    }
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):  # A packaged application may lack package metadata.
            versions[library] = version(library)
    return versions


def _round_values(values: Iterable[float]) -> tuple[float, ...]:
    return tuple(round(float(value), 4) for value in values)


def _summarize_shot(project: Project, film: Film, shot: Shot) -> ShotResultSummary:
    # The fit is summarized as stored, because earlier records count an unstable fit's exclusions.
    cache = project.results.get_dictionary_cache(film, shot, project.settings)
    decomposition = cache.load_decomposition(shot.frames)
    flow = project.results.get_flow(film, shot, project.settings)
    digest = hashlib.sha256(decomposition.W.tobytes() + decomposition.labels.tobytes())
    directional_speeds = [np.zeros((0, 4))]
    for start in range(0, len(flow), _PAIRS_PER_BLOCK):
        block = flow[start : start + _PAIRS_PER_BLOCK]
        digest.update(block.tobytes())
        x, y = np.moveaxis(block.reshape(len(block), -1, 2), 2, 0)
        directional_speeds.append(
            np.stack([component.clip(min=0).mean(axis=1) for component in (x, -x, y, -y)], axis=1)
        )
    halves = np.array_split(np.concatenate(directional_speeds), 2)
    return ShotResultSummary(
        digest=digest.hexdigest()[:16],
        rank=decomposition.rank,
        shares=_round_values(decomposition.shares),
        start=shot.frames.start,
        stop=shot.frames.stop,
        error=round(decomposition.error, 4),
        speeds=_round_values(
            speed for half in halves for speed in half.sum(axis=0) / max(len(half), 1)
        ),
    )


def summarize_film_results(project: Project, film: Film) -> FilmResultSummary:
    with translate_cache_errors(project, film):
        shot_summaries = [_summarize_shot(project, film, shot) for shot in film.shots]
        series = compute_film_series(project, film)
    shared_summary = DictionarySummary(
        digest=series.dictionary.key, rank=len(series.factors), shares=_round_values(series.shares)
    )
    return FilmResultSummary(
        frames=film.index.frames, shots=tuple(shot_summaries), shared=shared_summary
    )


def _create_film_record(project: Project, film: Film) -> FilmRecord:
    return FilmRecord(
        name=film.name,
        bytes=sum(
            path.stat().st_size for path in list_film_files(film.path, film.index.is_segmented)
        ),
        sha256=film.sha256 or compute_sha256(film.path, None, film.index.is_segmented),
        fingerprint=get_sample_hash(film.index.fingerprint),
        rate=str(film.index.rate),
        reading=film.decode_overrides,
        edits=film.edits.changed(notes=(), deleted_notes={}),
        results=summarize_film_results(project, film),
    )


def export_record(
    project: Project,
    output_path: Path,
    force: bool,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> None:
    validate_export_path(project, output_path, [".json"], force)
    paragraph = build_methods_paragraph(project)
    films = list(project.films.values())
    for film in films:
        verify_film_file(film)
    film_records = []
    for film_index, film in enumerate(films):
        on_progress(film_index / len(films))
        film_records.append(_create_film_record(project, film))
    futures_settings = project.get_document(FuturesSettings)
    record = AnalysisRecord(
        made=datetime.now(UTC).isoformat(timespec="seconds"),
        methods=paragraph,
        versions=get_software_versions(),
        weights={
            path.name: compute_sha256(path)
            for path in sorted(paths.get_model_path("").glob("*.safetensors"))
        },
        seeds={
            "dictionaries": 0,
            "streaklines": 0,
            "random pairs": 0,
            "futures": futures_settings.seed,
        },
        settings=project.settings,
        factors=project.get_document(FactorOverrides),
        matches=project.get_document(MatchViewSettings).resolve_search(project.settings),
        futures=futures_settings,
        shot_sets=project.get_document(ShotSets),
        verdicts=project.get_document(MatchVerdicts),
        films=tuple(film_records),
    )
    with staged_file(output_path) as temporary_path:
        temporary_path.write_text(record.model_dump_json(indent=1) + "\n", "utf-8")
