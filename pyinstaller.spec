# Builds Errant.app, or a directory with Errant and its own Python: pyinstaller pyinstaller.spec
import os
import plistlib
import shutil
import sys
import uuid
from fnmatch import fnmatch
from importlib.metadata import version
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, copy_metadata

ROOT = Path(SPECPATH)
WORK_DIRECTORY = Path(workpath)
BUNDLING_DIRECTORY = ROOT / ".ci" / "bundling"
VERSION = version("errant-gui")

sys.path.insert(0, str(BUNDLING_DIRECTORY.parent))
from bundling import cpu_torch, notices, shared_libraries, trimming
from bundling.icon import render_icon

icon_path = render_icon(ROOT / "resources" / "icon.svg", WORK_DIRECTORY / "errant.png")
(WORK_DIRECTORY / "build-id").write_text(uuid.uuid4().hex)

analysis = Analysis(
    [ROOT / "main.py"],
    pathex=[ROOT, BUNDLING_DIRECTORY.parent],
    datas=[
        (ROOT / "resources", "errant_gui/resources"),
        (ROOT / "models", "errant_gui/models"),
        (WORK_DIRECTORY / "build-id", "bundling"),
        *copy_metadata("errant-gui"),
        *collect_data_files("vispy"),
        *collect_data_files("opentimelineio", include_py_files=True),  # It loads adapters by path.
    ],
    hiddenimports=[
        *trimming.list_app_modules(ROOT / "errant_gui"),
        "bundling.kernel_cache",
        "bundling.torch_loader",
        "qtawesome",  # for its icon font
        "vispy.app.backends._egl",
        "vispy.app.backends._pyside6",
        "_cffi_backend",  # for miniaudio
    ],
    excludes=trimming.EXCLUDED_MODULES,
    runtime_hooks=[str(BUNDLING_DIRECTORY / "startup.py")],
    module_collection_mode={"errant_gui": "pyz+py"},  # for tracebacks in the log, and the GPL
)
if sys.platform == "linux":
    analysis.exclude_system_libraries(trimming.BUNDLED_SYSTEM_LIBRARIES)
    analysis.binaries = shared_libraries.add_python_expat(analysis.binaries)
binaries = trimming.remove_excluded_files(analysis.binaries)
datas = trimming.remove_excluded_files(analysis.datas)
# rich, which formats the help, imports pygments but needs none of its language lexers.
modules = [entry for entry in analysis.pure if not fnmatch(entry[0], "pygments.lexers.[a-z]*")]
licence_directory = notices.collect_licences(WORK_DIRECTORY / "licences", modules, binaries)

if sys.platform == "linux":
    library_directory = WORK_DIRECTORY / "libraries"
    modules = cpu_torch.patch_modules(modules, WORK_DIRECTORY / "patched")
    # PyInstaller lists symlinks to libraries among the data files.
    binaries += [entry for entry in datas if entry[2] == "SYMLINK"]
    datas = [entry for entry in datas if entry[2] != "SYMLINK"]
    binaries = cpu_torch.remove_cuda_libraries(binaries, library_directory)
    binaries = shared_libraries.replace_unused_media_libraries(binaries, library_directory)
    binaries = shared_libraries.strip_libraries(binaries, library_directory)
    binaries = cpu_torch.compress_cpu_library(binaries, library_directory)
module_archive = PYZ(modules)


def create_executable(name, **options):
    python_options = [("X utf8", None, "OPTION")]  # also under a service that sets no locale
    contents = (module_archive, analysis.scripts, python_options)
    return EXE(*contents, name=name, exclude_binaries=True, upx=False, **options)


def collect_files(*contents):
    return COLLECT(*contents, binaries, datas, name="Errant", upx=False)


if sys.platform == "darwin":
    # One executable serves as both the GUI and the command.
    executable = create_executable(
        "Errant",
        console=False,
        codesign_identity=os.environ.get("MACOS_SIGNING_IDENTITY") or None,
        entitlements_file=str(BUNDLING_DIRECTORY / "entitlements.plist"),
    )
    info_plist = plistlib.loads((BUNDLING_DIRECTORY / "Info.plist").read_bytes())
    BUNDLE(
        collect_files(executable, Tree(str(licence_directory), "licences")),
        name="Errant.app",
        icon=str(icon_path),
        version=VERSION,
        bundle_identifier="org.errant.Errant",
        info_plist=info_plist | {"CFBundleVersion": VERSION},
    )
elif sys.platform == "win32":
    from bundling.windows import create_version_resource

    resources = {"icon": str(icon_path), "version": create_version_resource(VERSION)}
    gui_executable = create_executable("Errant", console=False, **resources)
    console_executable = create_executable("command", **resources)
    output_directory = Path(collect_files(gui_executable, console_executable).name)
    shutil.copytree(licence_directory, output_directory / "licences")
    # errant.exe would collide with Errant.exe. Windows shells resolve `errant` to .com first.
    (output_directory / "command.exe").rename(output_directory / "errant.com")
else:
    output_directory = Path(collect_files(create_executable("errant")).name)
    shutil.copytree(licence_directory, output_directory / "licences")
    shutil.copy(icon_path, output_directory)
