"""Restricts a Typer application to the invoked command, because Typer builds all at each run."""

from collections.abc import Sequence
from copy import copy

from typer import Typer


def _find_command(app: Typer, tokens: Sequence[str]) -> Typer | None:
    """Return a copy of `app` with only the command that `tokens` start with, or None."""
    if not tokens:
        return None
    selected_app = copy(app)
    selected_app.registered_commands = [
        command for command in app.registered_commands if command.name == tokens[0]
    ]
    selected_app.registered_groups = []
    for group in app.registered_groups:
        # The commands of a group without a name belong to its parent.
        if group.typer_instance is None or (group.name and group.name != tokens[0]):
            continue
        if child_app := _find_command(group.typer_instance, tokens[1:] if group.name else tokens):
            selected_app.registered_groups.append(selected_group := copy(group))
            selected_group.typer_instance = child_app
    is_found = selected_app.registered_commands or selected_app.registered_groups
    return selected_app if is_found else None


def select_command(app: Typer, tokens: Sequence[str]) -> Typer:
    """Return `app` restricted to the command in `tokens`, or all of it for help and suggestions."""
    return _find_command(app, tokens) or app
