import pytest

from tuirl.environments.board.user import environment

MATCHES_SOURCE = """\
import numpy as np
import tuirl

class Matches(tuirl.Game):
    action_count = 3
    max_length = 10

    @staticmethod
    def create_initial_state():
        return np.array([10])

    @staticmethod
    def is_legal(state, player, action):
        return action < state[0]

    @staticmethod
    def apply_action(state, player, action):
        state[0] -= action + 1

    @staticmethod
    def get_result(state, player):
        return 1.0 if state[0] == 0 else -1.0
"""


@pytest.fixture
def write_matches(tmp_path, monkeypatch):
    """Return a function that writes matches.py, with `old` replaced by `new`.

    Each call also unloads all games, as a new process would.
    """
    monkeypatch.chdir(tmp_path)

    def write_file(old="", new="", **options):
        assert old in MATCHES_SOURCE
        (tmp_path / "matches.py").write_text(MATCHES_SOURCE.replace(old, new, 1), **options)
        monkeypatch.setattr(environment, "_games_by_name", {})
        monkeypatch.setattr(environment, "_games_by_file", {})
        return "matches.py"

    return write_file
