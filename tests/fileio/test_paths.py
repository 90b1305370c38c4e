from pathlib import Path

from tuirl.fileio.paths import get_saves_directory


def test_saves_directory_prefers_argument_then_env_var_then_checkout(
    saves_directory, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert get_saves_directory("here") == tmp_path / "here"
    assert get_saves_directory() == saves_directory
    monkeypatch.delenv("TUIRL_SAVES")
    assert get_saves_directory() == Path(__file__).resolve().parents[2] / "saves"
