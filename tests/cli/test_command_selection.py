import pytest
from typer.main import get_command

from errant_gui.cli.app import app
from errant_gui.cli.command_selection import select_command


def list_command_paths(command, prefix=()):
    if not hasattr(command, "commands"):
        return [prefix]
    return [
        path
        for name, subcommand in command.commands.items()
        for path in list_command_paths(subcommand, (*prefix, name))
    ]


def test_each_command_is_selected_alone():
    expected_paths = list_command_paths(get_command(app))
    assert ("export", "figure") in expected_paths
    for path in expected_paths:
        assert list_command_paths(get_command(select_command(app, [*path, "--help"]))) == [path]


@pytest.mark.parametrize("tokens", [["--help"], ["export"], ["export", "figur"], ["analize"]])
def test_help_and_unknown_commands_keep_all_commands(tokens):
    assert select_command(app, tokens) is app
