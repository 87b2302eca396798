from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errant_gui.shots.lists.reader import ShotListUnit
from tests.shots.fake_index import FILM_RATE, FakeFilmIndex


@given(
    shots=st.lists(st.tuples(st.integers(1, 200), st.integers(0, 30)), min_size=1, max_size=6),
    origin=st.integers(0, 1),
)
def test_shots_start_at_cuts_and_in_middle_of_gaps(parse_shot_list, shots, origin):
    lines = []
    expected = []
    stop = 0
    for length, gap in shots:
        gap = gap if lines else 0
        expected.append(stop + gap // 2)
        lines.append(f"{stop + gap + origin} {stop + gap + length - 1 + origin}")
        stop += gap + length
    assert parse_shot_list("\r\n".join(lines), FakeFilmIndex(stop)).starts == tuple(expected)


def test_fades_at_both_ends_belong_to_adjacent_shots(parse_shot_list):
    assert parse_shot_list("5 28\n29 66\n67 90\n").starts == (0, 29, 67)


@pytest.mark.parametrize("row_format", ["{}\t{}", "{},{}", '"{}";"{}";', "\t{}\t{}\t\n\t\t"])
def test_delimiter_does_not_change_shots(parse_shot_list, row_format):
    rows = [row_format.format(*pair) for pair in [(5, 24), (33, 66), (67, 90)]]
    assert parse_shot_list("\n".join(rows)).starts == (0, 29, 67)


@pytest.mark.parametrize(
    "text",
    [
        "Nosferatu\n\n0\t24\n33\t1200\n1201\t2399",
        "# Exported: 2025-03-03\n0 24\n33 1200\n1201 2399",
        "0.0\t24.0\n33.0\t1200.0\n1201.0\t2399.0",
        "0;24\n33;1.200\n1.201;2.399",
    ],
)
def test_titles_and_number_formats_do_not_change_shots(parse_shot_list, text):
    assert parse_shot_list(text, FakeFilmIndex(2400)).starts == (0, 29, 1201)


@pytest.mark.parametrize("header", ["Start\tEnd", "Alku\tLoppu"])
def test_pairs_under_header_are_read_as_table(parse_shot_list, header):
    assert parse_shot_list(f"{header}\n0\t24\n33\t66\n67\t95").starts == (0, 25, 33, 67)


def test_long_gap_is_shot_of_its_own(parse_shot_list):
    assert parse_shot_list("0 99\n300 399", FakeFilmIndex(400)).starts == (0, 100, 300)


def test_pairs_count_stored_frames(parse_shot_list):
    index = FakeFilmIndex(80, FILM_RATE, keep_ratio=Fraction(4, 5))
    assert parse_shot_list("0 49\n50 99", index).starts == (0, 40)
    assert parse_shot_list("0 49\n50 79", index).starts == (0, 50)


@pytest.mark.parametrize("unit", [ShotListUnit.AUTOMATIC, ShotListUnit.SECONDS])
def test_pairs_of_seconds_are_read_as_table(parse_shot_list, unit):
    assert parse_shot_list("0 9\n10 19", FakeFilmIndex(480), unit).starts == (0, 240)
