import pytest

from errant_gui.core.errors import ErrantError
from errant_gui.installation.venue.screen_assignment import ScreenAssignment, ScreenIdentity

LAPTOP = ScreenIdentity(name="eDP-1", model="Panel")
LEFT = ScreenIdentity(name="HDMI-1", model="Beamer", serial="1")
RIGHT = ScreenIdentity(name="HDMI-2", model="Beamer", serial="2")
ASSIGNMENT = ScreenAssignment().resolve([LAPTOP, LEFT, RIGHT])


def test_initial_guess_avoids_primary_screen_when_possible():
    assert ASSIGNMENT.sides == (LEFT, RIGHT)
    assert ScreenAssignment().resolve([LAPTOP]).sides is None
    assert ScreenAssignment().resolve([RIGHT, LEFT], is_primary_left=False).sides == (LEFT, RIGHT)
    two_screen_assignment = ScreenAssignment().resolve([LAPTOP, LEFT])
    assert two_screen_assignment.resolve([LAPTOP, LEFT, RIGHT]) == ASSIGNMENT


def test_projectors_are_identified_in_any_order_and_port():
    assert ASSIGNMENT.find_indices([RIGHT, LAPTOP, LEFT]) == (2, 0)
    swapped_ports = [LAPTOP, RIGHT.changed(name="HDMI-1"), LEFT.changed(name="HDMI-2")]
    assert ASSIGNMENT.find_indices(swapped_ports) == (2, 1)
    assert ASSIGNMENT.find_indices(
        [LAPTOP, ScreenIdentity(name="HDMI-1", model="Spare"), RIGHT]
    ) == (1, 2)


def test_disconnected_projector_is_not_replaced():
    for screens, expected_indices in (
        ([LAPTOP, RIGHT], (None, 1)),
        ([LAPTOP, RIGHT.changed(name="HDMI-1")], (None, 1)),
        ([LAPTOP.changed(name="HDMI-1")], (None, None)),
        ([], (None, None)),
    ):
        assert ASSIGNMENT.resolve(screens) == ASSIGNMENT
        assert ASSIGNMENT.find_indices(screens) == expected_indices


def test_identical_models_without_serials_are_identified_by_port():
    monitor, left, right = (ScreenIdentity(name=name, model="Twin") for name in "ABC")
    assert ScreenAssignment.from_output_screens([left, right], [monitor, left, right]).find_indices(
        [monitor, right]
    ) == (None, 1)


def test_unknown_screens_trigger_new_guess():
    new_screens = [
        ScreenIdentity(name="DP-1", model="Other"),
        ScreenIdentity(name="DP-2", model="Other"),
    ]
    assert ASSIGNMENT.swap_sides().resolve([LAPTOP, *new_screens]).sides == tuple(new_screens)


def test_screens_are_selected_by_name_or_number():
    screens = [LAPTOP, LEFT, RIGHT]
    assert ScreenAssignment.from_names(["hdmi-2", "2"], screens).find_indices(screens) == (2, 1)
    assert ScreenAssignment.from_names(["3"], screens).find_indices(screens) == (2, 2)
    with pytest.raises(ErrantError, match="has: eDP-1, HDMI-1, HDMI-2"):
        ScreenAssignment.from_names(["4"], screens)


@pytest.mark.parametrize("right", [RIGHT, RIGHT.changed(model="Another")])
def test_added_monitor_does_not_replace_projector(right):
    assignment = ScreenAssignment().resolve([LEFT, right]).changed(chosen=right is not RIGHT)
    for screens in ([LEFT, right, LAPTOP], [LEFT, LAPTOP, right], [LAPTOP, LEFT, right]):
        assert assignment.swap_sides().resolve(screens).sides == (right, LEFT)
        assert assignment.resolve(screens).sides == (LEFT, right)


def test_projector_pair_replaces_assignment_of_two_monitors():
    monitor_assignment = (
        ScreenAssignment()
        .resolve([LAPTOP, ScreenIdentity(name="HDMI-1", model="Monitor")])
        .swap_sides()
    )
    assert monitor_assignment.resolve([LAPTOP, LEFT, RIGHT]) == ASSIGNMENT


def create_twins(names, positions, connector_ids=("", "")):
    """Return a desk screen and identical projectors, as macOS or Windows reports them."""
    twins = (
        ScreenIdentity(name=f"EPSON PJ{name}", position=(x, 0), connector_id=connector_id)
        for name, x, connector_id in zip(names, positions, connector_ids, strict=False)
    )
    return [ScreenIdentity(name="Built-in", position=(0, 0)), *twins]


def test_twins_keep_sides_when_names_are_renumbered():
    assignment = ScreenAssignment().resolve(create_twins([" (1)", " (2)"], [1440, 3360]))
    swapped_assignment = assignment.swap_sides()
    for positions in ([1440, 3360], [3360, 5280]):
        screens = create_twins([" (2)", " (1)"], positions)
        assert assignment.resolve(screens).find_indices(screens) == (1, 2)
        assert swapped_assignment.resolve(screens).find_indices(screens) == (2, 1)


@pytest.mark.parametrize(("x", "expected_indices"), [(1440, (1, None)), (3360, (None, 1))])
def test_remaining_twin_keeps_side_by_position(x, expected_indices):
    assignment = ScreenAssignment().resolve(create_twins([" (1)", " (2)"], [1440, 3360]))
    screens = create_twins([""], [x])
    assert assignment.resolve(screens).find_indices(screens) == expected_indices


def test_remaining_twin_keeps_side_by_connector_although_moved():
    assignment = ScreenAssignment().resolve(create_twins([" (1)", " (2)"], [1440, 3360], "AB"))
    assert assignment.find_indices(create_twins([""], [1440], "B")) == (None, 1)


def test_released_assignment_gains_positions():
    screens = create_twins([" (1)", " (2)"], [1440, 3360])
    released_screens = [screen.changed(position=None) for screen in screens]
    assignment = ScreenAssignment().resolve(released_screens).swap_sides().resolve(screens)
    assert assignment.find_indices(create_twins([" (2)", " (1)"], [1440, 3360])) == (2, 1)
