from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errant_gui.core.errors import ErrantError
from errant_gui.installation.venue.model import Venue
from errant_gui.installation.venue.schedule import parse_schedule

MONDAY = datetime(2024, 1, 1)


def list_open_hours(text):
    """Return (weekday, hour) for each hour of the week that starts within the opening hours."""
    hours = parse_schedule(text)
    return [
        divmod(hour_of_week, 24)
        for hour_of_week in range(168)
        if hours.is_open(MONDAY + timedelta(hours=hour_of_week))
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Tue-Sun 10:00-18:00",
        " tuesday – SUNDAY: 10.00 – 18.00 ",
        "Tues to Sun 10am-6pm",
        "daily 10-18, Mon closed",
        "Tue, Wed, Thurs and Fri 10-18; weekends 10h00-18h00",
        "Ｔｕｅ－Ｓｕｎ　１０：００～１８：００",
    ],
)
def test_equivalent_notations_parse_to_same_hours(text):
    assert list_open_hours(text) == [(day, hour) for day in range(1, 7) for hour in range(10, 18)]


def test_day_can_have_multiple_intervals():
    assert list_open_hours("Mon 10-12, 14-15") == [(0, 10), (0, 11), (0, 14)]


def test_interval_can_cross_midnight():
    assert list_open_hours("Sun 22:00-02:00") == [(0, 0), (0, 1), (6, 22), (6, 23)]


def test_closing_time_inherits_pm_if_it_is_then_before_midnight():
    assert list_open_hours("Mon 9pm-11") == [(0, 21), (0, 22)]
    assert list_open_hours("Mon 11pm-1") == [(0, 23), (1, 0)]


def test_empty_text_and_full_day_are_always_open():
    assert len(list_open_hours("")) == len(list_open_hours("0:00-24:00")) == 168


@pytest.mark.parametrize(
    ("text", "message_pattern"),
    [
        ("10-6", "by day or by night"),
        ("1-5pm", "by day or by night"),
        ("Sat 1-5", "by day or by night, so add am or pm"),
        ("Tue-Fri 10-18; Sat 2.30-5.30", "by day or by night"),
        ("Fri 9-11", "by day or by night"),
        ("Fri 7-12", "by day or by night"),
        ("Fri 9-2am", "by day or by night"),
        ("Fri 14-6", "by day or by night"),
        ("T 10-18", "not a day"),
        ("Mon 10-25", "not a time"),
        ("Mon 10-18, Tue", "no times"),
        ("10-18 closed Mon", "must follow"),
        ("Mon 10", "neither"),
    ],
)
def test_invalid_or_ambiguous_hours_raise_with_reason(text, message_pattern):
    with pytest.raises(ErrantError, match=message_pattern):
        parse_schedule(text)


@pytest.mark.parametrize(
    ("text", "expected_hours"),
    [
        ("01:00-05:00", range(1, 5)),
        ("1-5am", range(1, 5)),
        ("1pm-5", range(13, 17)),
        ("9-12", range(9, 12)),
        ("10-11", range(10, 11)),
        ("7-15", range(7, 15)),
        ("22-2", range(22, 26)),
        ("20:00-11:00", range(20, 35)),
    ],
)
def test_unambiguous_interval_is_accepted(text, expected_hours):
    assert list_open_hours(f"Mon {text}") == [divmod(hour, 24) for hour in expected_hours]


def test_ambiguous_holiday_hours_raise_with_reason():
    with pytest.raises(ErrantError, match="by day or by night"):
        parse_schedule("", "1 May 1-5")


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ("Fri 10-18; Sat 1-5.30", "fri 10-18; sat 1am-5:30am"),
        ("14-6", "2pm-6am"),
        ("9-12am", "9am-12am"),
        ("Tue – Sun 10-18", "Tue – Sun 10-18"),
    ],
)
def test_stored_venue_shows_how_ambiguous_hours_were_read(stored, expected):
    venue = Venue.model_validate_json(f'{{"hours": "{stored}"}}')
    assert venue.changed(gap=0.1).hours == expected


def test_ambiguous_hours_cannot_be_entered_in_venue():
    with pytest.raises(ErrantError, match="by day or by night"):
        Venue().changed(hours="Sat 1-5")


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 7 * 24 * 60))
def test_next_opening_is_first_open_minute(minute):
    hours = parse_schedule("Tue-Sat 10:30-18:00")
    now = MONDAY + timedelta(minutes=minute)
    if not hours.is_open(now):
        opening = hours.get_next_opening(now)
        assert hours.is_open(opening)
        assert not any(
            map(hours.is_open, (now + (opening - now) * step / 20 for step in range(20)))
        )
