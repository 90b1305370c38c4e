"""Positions that are drawn outside a game, as on the home screen and in the morning report."""

from typing import Any, NamedTuple

from tuirl.gameplay.profile.store import GameLog
lazy from tuirl.environments.finite.mdp import MdpEnvironment
lazy from tuirl.gameplay.race import BOTH, HUMAN, RIVAL, EpisodeRunner

TEXT_RENDERER = "ui.widgets.preview:render_text_preview"
MDP_RENDERER = "games.generic.views.preview:render_preview"


class Preview(NamedTuple):
    renderer: str
    """The `module:name` reference of a `PreviewRenderer`, which draws `model`."""
    model: Any
    caption: str
    title: str = ""
    """Replaces the environment's title, if it is not empty."""


def create_text_preview(lines: list[str], caption: str) -> Preview:
    return Preview(TEXT_RENDERER, lines, caption)


def describe_log(log: GameLog, game_noun: str) -> str:
    return f"your last {game_noun}" if log.finished else "as you left it"


def replay_race(environment: MdpEnvironment, log: GameLog | None) -> dict[str, EpisodeRunner]:
    """Return the runners `HUMAN` and `RIVAL` after the moves of `log`, or at the start if None."""
    seed, moves = (log.seed, log.moves) if log else (0, [])
    runners = {name: EpisodeRunner(environment.mdp, seed) for name in (HUMAN, RIVAL)}
    for tag, *arguments in moves:
        if tag == BOTH:
            for runner in runners.values():
                runner.start_episode()
        elif tag in runners:
            runners[tag].take_action(int(arguments[0]))
    return runners
