from types import SimpleNamespace

from errant_gui.corpus.film_bands import FilmMetric
from errant_gui.ui.comparison.rows import AuxiliaryRowKind, build_rows


def test_notes_adjoin_own_film_and_not_next_film_when_grouped_by_metric():
    annotated_track, next_track = (
        SimpleNamespace(film=SimpleNamespace(caption="film"), notes=notes)
        for notes in (["note"], [])
    )
    rows = build_rows([annotated_track, next_track], group_by_film=False)
    assert [(row.kind, row.track) for row in rows[2:6]] == [
        (FilmMetric.ACTIVATIONS, annotated_track),
        (AuxiliaryRowKind.NOTES, annotated_track),
        (AuxiliaryRowKind.SPACER, None),
        (FilmMetric.ACTIVATIONS, next_track),
    ]
