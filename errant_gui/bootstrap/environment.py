"""Creates and updates a clone's `.venv`, with the library versions in `constraints.txt`."""

import json
import os
import shutil
import signal
import sys
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import distributions
from pathlib import Path
lazy import hashlib
lazy import subprocess
lazy import venv
lazy from tempfile import TemporaryDirectory

lazy from errant_gui.bootstrap import otio
lazy from errant_gui.bootstrap.file_lock import acquire_lock
lazy from errant_gui.bootstrap.system_packages import (
    install_system_packages,
    list_required_packages,
)

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]

_CPU_TORCH_INDEX_URL = "https://download.pytorch.org/whl/cpu"


@dataclass(frozen=True)
class InstallState:
    """What a `.venv` holds. Its file is absent while pip runs, and so after an interruption."""

    venv_key: str
    """The Python version and the clone's path. A change of either requires a new `.venv`."""
    requirements_digest: str
    extras: list[str]


class CloneEnvironment:
    """The virtual environment of the clone at `root`."""

    def __init__(self, root: Path = REPOSITORY_ROOT) -> None:
        self.root = root
        self.directory = root / ".venv"
        self.python = self.directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        self._state_path = self.directory / "errant-install.json"
        self._venv_key = f"{sys.implementation.cache_tag} {root}"
        self._constraints_path = root / "constraints.txt"
        self._constraint_options = [
            f"--constraint={self._constraints_path}",
            f"--build-constraint={self._constraints_path}",
        ]

    def prepare(self, *extras: str) -> None:
        """Install whatever the app and `extras` lack. Exit with a message on failure."""
        try:
            install_system_packages(list_required_packages(for_tests="test" in extras))
            if not self._is_up_to_date(extras):
                conflict_message = "Another set-up is installing into .venv. Wait for it to finish."
                with acquire_lock(self.root / ".venv.lock", conflict_message):
                    self._update(extras)
        except subprocess.CalledProcessError as error:
            sys.exit(f"Set-up stopped because this failed: {' '.join(map(str, error.cmd))}")
        except KeyboardInterrupt:
            sys.exit("Set-up was interrupted. Run the same command again to finish it.")

    def run_app(self, arguments: Sequence[str]) -> int:
        """Run `main.py` with `arguments` in this environment, and return its exit code."""
        self.prepare()
        otio.start_background_install(self.python, self.directory, self._constraint_options)
        signal.signal(signal.SIGINT, lambda *_: None)  # The child process handles Ctrl+C.
        return subprocess.call([self.python, self.root / "main.py", *arguments])

    def _compute_requirements_digest(self) -> str:
        content = (self.root / "pyproject.toml").read_bytes() + self._constraints_path.read_bytes()
        return hashlib.sha256(content).hexdigest()

    def _read_state(self) -> InstallState | None:
        """Return the stored state, or None if `.venv` is missing, incomplete or incompatible."""
        try:
            state = InstallState(**json.loads(self._state_path.read_bytes()))
        except FileNotFoundError, json.JSONDecodeError:
            return None
        if state.venv_key != self._venv_key or not self.python.exists():
            return None
        return state

    def _write_state(self, state: InstallState) -> None:
        self._state_path.write_text(json.dumps(asdict(state)), "utf-8")

    def _is_up_to_date(self, extras: Collection[str]) -> bool:
        state = self._read_state()
        return (
            state is not None
            and state.requirements_digest == self._compute_requirements_digest()
            and set(extras) <= set(state.extras)
        )

    def _update(self, extras: Collection[str]) -> None:
        if self._read_state() is None:
            print(f"Creating {self.directory}", flush=True)
            venv.create(self.directory, clear=True, symlinks=os.name != "nt", with_pip=True)
            self._write_state(InstallState(self._venv_key, "", []))
        if extras:
            self._install_extras(extras)
        else:
            self._install_app()

    def _install_app(self) -> None:
        if self._is_up_to_date(extras=()):
            return
        print("Installing Errant's libraries. This takes a few minutes.", flush=True)
        if self._should_use_cpu_torch():
            # If this fails, the next step installs PyPI's build, which is larger but works.
            self._call_pip_install("--no-deps", "--index-url", _CPU_TORCH_INDEX_URL, "torch")
        self._install_project([])
        # The pinned version may have changed.
        (self.directory / otio.ATTEMPT_MARKER_NAME).unlink(missing_ok=True)

    def _install_extras(self, extras: Collection[str]) -> None:
        """Install the app and `extras`, compiling OpenTimelineIO for them at the same time."""
        with (
            TemporaryDirectory() as wheel_directory,
            otio.start_wheel_build(self.python, wheel_directory, self._constraint_options) as build,
        ):
            try:
                self._install_app()
                print("Compiling OpenTimelineIO. This takes a few minutes.", flush=True)
                if build.wait() != 0:
                    sys.exit("Cannot build OpenTimelineIO, which needs a C++ compiler.")
            finally:
                build.terminate()
            state = self._read_state()
            installed_extras = state.extras if state else []
            all_extras = sorted({*installed_extras, *extras})
            self._install_project(all_extras, "--find-links", wheel_directory)
        (self.directory / otio.ATTEMPT_MARKER_NAME).touch()

    def _install_project(self, extras: list[str], *pip_options: str) -> None:
        requirement = f".[{','.join(extras)}]" if extras else "."
        self._call_pip_install(*pip_options, "--editable", requirement).check_returncode()
        self._write_state(InstallState(self._venv_key, self._compute_requirements_digest(), extras))

    def _call_pip_install(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        """Run pip. If it is interrupted, leave no state, because a package may be incomplete."""
        state = self._read_state()
        self._state_path.unlink(missing_ok=True)
        command = [str(self.python), "-m", "pip", "install", *self._constraint_options, *arguments]
        process = subprocess.run(command, cwd=self.root)
        if state is not None and process.returncode >= 0:
            self._write_state(state)
        return process

    def _should_use_cpu_torch(self) -> bool:
        """Return whether to avoid PyPI's Linux build of torch, which has gigabytes of CUDA.

        A computer with an NVIDIA driver or a custom package source gets pip's own choice.
        """
        if sys.platform != "linux" or shutil.which("nvidia-smi"):
            return False
        config = subprocess.check_output([self.python, "-m", "pip", "config", "list"], text=True)
        return "index-url" not in config and "find-links" not in config


def is_errant_installed() -> bool:
    """Return whether the running interpreter is the packaged app or has Errant installed."""
    return getattr(sys, "frozen", False) or any(distributions(name="errant-gui"))
