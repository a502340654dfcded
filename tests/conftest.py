import shutil
import subprocess

import pytest

pytest.register_assert_rewrite(
    "program",
    "analyses",
    "nano_events",
    "array_kinds",
    "event_files",
    "frame_files",
    "profiles",
    "root_files",
    "sky_files",
)

import array_kinds  # noqa: E402
import program  # noqa: E402


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=program.backends())
def backend(request):
    return request.param


@pytest.fixture
def data():
    if not program.DATA.exists():
        pytest.skip(f"{program.DATA} is absent")
    return program.DATA


@pytest.fixture(scope="session")
def written_by_root(tmp_path_factory):
    """Has the files of write_with_root.C, from the reference data or else from an installed ROOT."""
    folder = program.DATA / "root" / "written"
    if not folder.exists():
        if not shutil.which("root"):
            pytest.skip(f"{folder} is absent, and ROOT is not installed")
        folder = tmp_path_factory.mktemp("root")
        macro = program.ROOT / "tests" / "support" / "write_with_root.C"
        subprocess.run(["root", "-l", "-b", "-q", macro], cwd=folder, check=True)
    return folder


@pytest.fixture(params=array_kinds.NAMES)
def kind(request, monkeypatch):
    with array_kinds.kind_named(request.param, monkeypatch) as chosen:
        yield chosen
