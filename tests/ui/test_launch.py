"""End-to-end tests that run the program in a pseudo-terminal."""

import shlex
import signal
import sys

import pytest

from benchmarks.commands import TUIRL_COMMAND
from tuirl.repository.repository import AgentRepository

terminal = pytest.importorskip("benchmarks.terminal", reason="needs a pseudo-terminal")

SHELL_WITH_CONTROLLING_TERMINAL = [
    sys.executable,
    "-c",
    "import fcntl, os, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); "
    "os.execvp('bash', ['bash', '--norc', '+o', 'history', '-i'])",
]
EXIT_TRIGGERS = {
    "ctrl+c": lambda game: game.send_keys("\x03"),
    "SIGTERM": lambda game: game.process.terminate(),
    "SIGHUP": lambda game: game.process.send_signal(signal.SIGHUP),
    "a closed terminal": lambda game: game.close_master(),
}


@pytest.mark.parametrize("exit_trigger", EXIT_TRIGGERS)
def test_app_saves_and_exits_on_every_exit_trigger(repository, exit_trigger):
    with terminal.PseudoTerminal("watch", "two-doors") as game:
        game.wait_for_text("visit 1")
        EXIT_TRIGGERS[exit_trigger](game)
        if game.master_fd >= 0:
            game.read_frames(30)
        assert game.process.wait(30) == 0
    [entry] = AgentRepository(repository.directory / "scratch").list_agents().entries
    assert entry.header.steps > 0


def test_train_command_shows_progress_on_terminal():
    with terminal.PseudoTerminal("train", "maze", "--for", "8h") as session:
        session.wait_for_text("left · scores")
        session.process.send_signal(signal.SIGINT)
        session.wait_for_text("Finish it")
        assert b"steps/s" in session.output


def test_pasted_color_code_is_not_parsed_as_keys():
    with terminal.PseudoTerminal("play", "tictactoe") as game:
        game.wait_for_text("help")
        game.send_keys("\x1b[200~\x1b[31m\x03\x1b[0m\x1b[201~?")
        game.wait_for_text("close")
        assert game.process.poll() is None


def test_ctrl_z_under_a_wrapper_returns_to_the_shell_and_fg_resumes():
    wrapped_command = shlex.join([*TUIRL_COMMAND, "play", "tictactoe"]) + "; true"
    with terminal.PseudoTerminal(program=SHELL_WITH_CONTROLLING_TERMINAL) as session:
        session.send_keys(shlex.join(["sh", "-c", wrapped_command]) + "\n")
        session.wait_for_text("help")
        session.send_keys("\x1a")
        session.wait_for_text("Stopped")
        session.send_keys("bg; sleep 0.5; echo $((6 * 7))done\n")
        session.wait_for_text("42done")
        session.send_keys("fg\n")
        session.wait_for_text("help")
        session.send_keys("?")
        session.wait_for_text("close")
        session.send_keys("\x03")
        session.wait_for_text("\x1b[?1049l")
