"""Runs a process and measures it together with its descendants."""

import inspect
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

CHECKOUT_DIRECTORY = Path(__file__).parents[2]


@dataclass(frozen=True)
class ProcessMeasurement:
    seconds: float
    cpu_seconds: float
    peak_memory_mb: float
    """Peak total resident memory of the process tree."""
    output: str
    has_failed: bool

    def __str__(self) -> str:
        suffix = " (refused)" if self.has_failed else ""
        return f"{self.seconds:.2f}{suffix}"


def measure_command(
    command: Iterable[object], cores: list[int] | None = None
) -> ProcessMeasurement:
    start = time.monotonic()
    peak_bytes = 0
    cpu_seconds_by_pid = {}
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=output)
        if cores:
            process.cpu_affinity(cores)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                process_tree = [process, *process.children(True)]
                peak_bytes = max(
                    peak_bytes, sum(member.memory_info().rss for member in process_tree)
                )
                cpu_seconds_by_pid |= {
                    member.pid: sum(member.cpu_times()[:2]) for member in process_tree
                }
            with suppress(psutil.TimeoutExpired):
                process.wait(0.1)
        seconds = time.monotonic() - start
        output.seek(0)
        text = output.read()
    if "Traceback" in text or process.returncode not in (0, 1):
        sys.exit(f"This failed: {command}\n{text}")
    return ProcessMeasurement(
        seconds, sum(cpu_seconds_by_pid.values()), peak_bytes / 1e6, text, bool(process.returncode)
    )


def run_errant(
    *arguments: object,
    cores: list[int] | None = None,
    checkout_directory: Path = CHECKOUT_DIRECTORY,
) -> ProcessMeasurement:
    """Measure a command of the Errant in `checkout_directory`, whose workers also import it."""
    environment = "env", "-u", "PYTHONDONTWRITEBYTECODE", f"PYTHONPATH={checkout_directory}"
    main_script = checkout_directory / "main.py"
    return measure_command([*environment, sys.executable, main_script, *arguments], cores)


def call_in_subprocess(
    function: Callable[..., dict[str, Any]],
    *arguments: object,
    checkout_directory: Path = CHECKOUT_DIRECTORY,
) -> dict[str, Any]:
    """Call `function` with string `arguments` in a new process, and add its peak memory.

    The function's module takes its imports from `checkout_directory`.
    """
    script = (
        f"import json, runpy, sys; sys.path.insert(0, {str(checkout_directory)!r}); "
        f"namespace = runpy.run_path({inspect.getfile(function)!r}); "
        f"result = namespace[{function.__name__!r}](*sys.argv[1:]); "
        "print('Result', json.dumps(result))"
    )
    measurement = measure_command([sys.executable, "-c", script, *arguments])
    result_line = next(
        line for line in measurement.output.splitlines() if line.startswith("Result ")
    )
    return json.loads(result_line.removeprefix("Result ")) | {
        "Peak memory, MB": round(measurement.peak_memory_mb)
    }
