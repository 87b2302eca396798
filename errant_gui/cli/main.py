"""Entry point: starts the GUI unless the first argument is a command."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
lazy from difflib import get_close_matches

from errant_gui.core.errors import ErrantError
from errant_gui.core.garbage_collection import defer_garbage_collection
lazy from errant_gui.cli.app import app
lazy from errant_gui.cli.command_selection import select_command
lazy from errant_gui.ui.app import run_application

_COMMAND_NAMES = {
    *("info", "frame", "analyze", "analyse", "remove", "export", "slowmo", "train"),
    *("futures", "match", "play", "doctor", "dictionary", "import", "repeat", "relink"),
    *("restore", "join"),
    *("exclude", "include", "exclusions", "tempo", "camera"),
    *("details", "shots", "sets", "compare"),
    "upgrade",
    *("site", "projector", "autostart", "alignment"),
}
_INTERRUPTED_EXIT_CODE = 130


def _are_paths(tokens: Sequence[str]) -> bool:
    """Return whether `tokens` are paths to open in the GUI, not a possibly mistyped command."""
    if tokens[0] in _COMMAND_NAMES or any(token.startswith("-") for token in tokens):
        return False
    similar_commands = get_close_matches(tokens[0], [*_COMMAND_NAMES, "help"], cutoff=0.8)
    return not similar_commands or Path(tokens[0]).exists()


def _dispatch_arguments(arguments: Sequence[str] | None) -> int:
    tokens = sys.argv[1:] if arguments is None else arguments
    if not tokens or _are_paths(tokens):
        return run_application([Path(token) for token in tokens])
    try:
        # With None, Typer expands wildcards on Windows.
        select_command(app, tokens)(arguments, prog_name="errant")
    except SystemExit as system_exit:
        if system_exit.code != _INTERRUPTED_EXIT_CODE:
            raise
        raise KeyboardInterrupt from None
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `arguments` and return the exit code. With None, act as the process's entry point."""
    if arguments is None:
        defer_garbage_collection()
    for stream in (sys.stdout, sys.stderr):
        # Redirected output on Windows defaults to a code page that cannot encode most of Unicode.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        return _dispatch_arguments(arguments)
    except ErrantError as error:
        print(error, file=sys.stderr)
    except OSError as error:
        print(f"{error.filename or 'Errant'}: {error.strerror or error}.", file=sys.stderr)
    except KeyboardInterrupt:
        print("Stopped. An analysis goes on from here when it is run again.", file=sys.stderr)
        return _INTERRUPTED_EXIT_CODE
    return 1


if __name__ == "__main__":  # The login item runs this module.
    sys.exit(main())
