"""Progress bar and notifications on stderr, so that stdout contains only results."""

from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich import progress
lazy from rich.console import Console
lazy from rich.table import Column


class ConsoleProgressBar:
    def __init__(self, display: progress.Progress) -> None:
        self._display = display
        self._task_id = display.add_task("", total=1)
        self._logged_decile = 0

    def show_progress(self, fraction: float, text: str) -> None:
        self._display.update(self._task_id, completed=fraction, description=text)
        # Redirected output cannot show an animated bar, so print a line at every 10%.
        if self._display.disable and text and int(fraction * 10) > self._logged_decile:
            self._logged_decile = int(fraction * 10)
            self.print_message(f"{fraction:4.0%}  {text}")

    def print_message(self, message: str) -> None:
        self._display.console.print(message, markup=False, emoji=False, soft_wrap=True)


@contextmanager
def open_progress_bar() -> Iterator[ConsoleProgressBar]:
    console = Console(stderr=True, highlight=False)
    text_column = progress.TextColumn(
        "{task.description}", markup=False, table_column=Column(no_wrap=True)
    )
    columns = progress.BarColumn(16), progress.TaskProgressColumn(), text_column
    is_redirected = not console.is_terminal
    with progress.Progress(
        *columns, console=console, transient=True, disable=is_redirected
    ) as display:
        yield ConsoleProgressBar(display)
