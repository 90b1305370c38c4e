"""Registry entries for enumerable two-player games and their learners."""

from tuirl.registry.entries import EnvironmentEntry, FamilyEntry, LearnerEntry
from tuirl.settings import (
    EVOLUTION_SETTING_NAMES,
    RATE_SETTING_NAMES,
    Setting,
    get_shared_settings,
    index_by_name,
)

KINDS = {
    "board": "environments.board.k_in_a_row:Board",
    "nim": "environments.board.nim:Nim",
    "ultimate": "environments.board.ultimate:Ultimate",
}
GAMES = dict.fromkeys(KINDS, "games.board.plugin:BoardGamePlugin")
FAMILIES = {
    "small game": FamilyEntry(
        "rival", "evaluation.small_game:EnumerableGameEvaluator", "solutions:solve_game"
    )
}
WORLDS = [
    EnvironmentEntry(
        "tictactoe",
        "small game",
        "environments.board.k_in_a_row:create_tictactoe",
        "three in a row, on 3x3",
    ),
    EnvironmentEntry(
        "nim",
        "small game",
        "environments.board.nim:Nim",
        ("heaps of 3, 4 and 5; take the last stone"),
    ),
]
GAME_LEARNER_SETTINGS = index_by_name(
    Setting(
        "draw_value",
        float,
        0.5,
        "What a draw is worth, between a loss (0) and a win (1).",
        is_immutable=True,
    ),
    Setting(
        "opponent",
        str,
        "self",
        "The opponent in training.",
        choices=("self", "random", "short-sighted", "perfect"),
    ),
    Setting(
        "symmetries",
        str,
        "off",
        "Whether a position shares its value with its rotations and reflections.",
        choices=("off", "on"),
        is_immutable=True,
    ),
    Setting(
        "learn_from_exploring",
        str,
        "off",
        "Whether the agent also learns from exploratory moves.",
        choices=("off", "on"),
    ),
)
LEARNERS = [
    LearnerEntry(
        "rival",
        ("small game",),
        "learners.board.tabular.rival:RivalLearner",
        "reviews each game by imagining others, and sets traps",
        get_shared_settings(*RATE_SETTING_NAMES, "imagined_games"),
    ),
    LearnerEntry(
        "evolution",
        ("small game",),
        "learners.evolution.board:BoardEvolution",
        "breeds whole policies, and looks only at their final results",
        get_shared_settings(*EVOLUTION_SETTING_NAMES)
        | index_by_name(GAME_LEARNER_SETTINGS["opponent"]),
    ),
    LearnerEntry(
        "td",
        ("small game",),
        "learners.board.tabular.td:TemporalDifferenceLearner",
        ("the textbook tic-tac-toe learner"),
        get_shared_settings(*RATE_SETTING_NAMES) | GAME_LEARNER_SETTINGS,
    ),
]
