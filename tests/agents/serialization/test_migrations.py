import numpy as np
import pytest

from tuirl.agents.serialization import migrations
from tuirl.agents.serialization.migrations import migrate_mazes
from tuirl.environments.base import deserialize_environment, resolve_environment
from tuirl.repository.repository import AgentRepository

LEGACY_FILES = {
    "mud.txt": ("slip: 0.1\nS#.\n..G\n", {"rows": ["S#.", "..G"], "slip": 0.1}),
    "pit.txt": ("s x .\n. . g\n", {"rows": ["SX.", "..G"]}),
    "spaced.txt": ("S G\n", {"rows": ["SG"]}),
    "walls.txt": ("SW.\n..G\n", {"rows": ["SW.", "..G"]}),
}


@pytest.fixture
def maze_directory(saves_directory):
    (saves_directory / "mazes").mkdir(parents=True)
    for name, (text, _) in LEGACY_FILES.items():
        (saves_directory / "mazes" / name).write_text(text)
    return saves_directory / "mazes"


def assert_mazes_match_legacy_definitions(directory, names=LEGACY_FILES):
    for name in names:
        definition = {"kind": "maze", "name": name, **LEGACY_FILES[name][1]}
        assert resolve_environment(str(directory / name)) == deserialize_environment(definition)


def test_migrated_files_equal_legacy_definitions(maze_directory):
    (maze_directory / "notes.txt").write_text("# not a maze")
    assert_mazes_match_legacy_definitions(maze_directory)
    assert resolve_environment(str(maze_directory / "mud.txt")).mdp.reward[0, 1, 0] == -0.75
    assert (maze_directory / "notes.txt").read_text() == "# not a maze"


def test_file_written_after_migration_uses_current_syntax(saves_directory):
    saves_directory.mkdir()
    migrate_mazes(saves_directory)
    (saves_directory / "mazes").mkdir()
    (saves_directory / "mazes/new.txt").write_text("S#.\n..G\n")
    assert resolve_environment(str(saves_directory / "mazes/new.txt")).rows == ("SW.", "..G")


@pytest.mark.parametrize("write_count", [1, 2, 3, 4])
def test_interrupted_migration_completes_on_next_run(
    maze_directory, saves_directory, monkeypatch, write_count
):
    original_write, remaining_writes = migrations._write_text, iter(range(write_count))

    def write_or_interrupt(path, text):
        if next(remaining_writes, None) is None:
            raise KeyboardInterrupt
        original_write(path, text)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(migrations, "_write_text", write_or_interrupt)
        migrate_mazes(saves_directory)
    (maze_directory / "later.txt").write_text(LEGACY_FILES["mud.txt"][0])
    migrate_mazes(saves_directory)
    assert_mazes_match_legacy_definitions(maze_directory)
    assert (maze_directory / "later.txt").read_text() == LEGACY_FILES["mud.txt"][0]


def test_migration_creates_no_directory(saves_directory):
    migrate_mazes(saves_directory)
    assert not saves_directory.exists()


def test_directory_created_by_repository_uses_current_syntax(saves_directory):
    AgentRepository(saves_directory).acquire_lock("Pip", "training").release()
    (saves_directory / "mazes").mkdir()
    (saves_directory / "mazes/new.txt").write_text("S#.\n..G\n")
    assert resolve_environment(str(saves_directory / "mazes/new.txt")).rows == ("SW.", "..G")


def test_format_1_explorer_termination_moves_to_ends_array():
    arrays = {"successor": np.zeros(3, int), "times": np.zeros(3, int), "ends": np.zeros(3, bool)}
    saved_arrays = {"successor": np.array([2, -1, -1]), "times": np.array([1, 1, 0])}
    migrations.restore_format_1_arrays("explorer", arrays, saved_arrays)
    assert arrays["successor"].tolist() == [2, 0, 0]
    assert arrays["ends"].tolist() == [False, True, False]
