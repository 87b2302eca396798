"""Keystone edits for tests, made through the control point that the Wall page and player use."""

from errant_gui.installation.venue.control_points import AlignmentTool, ControlPoint


def move_corner(venue, output_index, corner, dx, dy):
    """Return `venue` with a corner moved by (`dx`, `dy`) projector pixels."""
    return ControlPoint(AlignmentTool.CORNERS, output_index, corner).move_by(venue, dx, dy)
