import pytest


@pytest.fixture
def write_learner_file(tmp_path):
    def write_source(source):
        (tmp_path / "mine.py").write_text(source, encoding="utf-8")
        return tmp_path / "mine.py"

    return write_source
