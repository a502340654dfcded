import pytest

pytest.register_assert_rewrite("program", "analyses", "event_files", "frame_files", "profiles", "sky_files")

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
