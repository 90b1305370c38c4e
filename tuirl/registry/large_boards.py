"""Registry entries for boards too large to enumerate, and for the n-tuple learner."""

from tuirl.registry.entries import EnvironmentEntry, FamilyEntry, LearnerEntry
from tuirl.settings import Setting, get_shared_settings, index_by_name

MIN_SIDE_LENGTH, MAX_SIDE_LENGTH = 3, 15
FAMILIES = {
    family: FamilyEntry(
        default_learner,
        "evaluation.rating:RatingEvaluator",
        unsolvable_reason="is too large to solve; train an agent, and eval that",
    )
    for family, default_learner in (("large board", "n-tuple"), ("large game", "network"))
}
WORLDS = [
    EnvironmentEntry(
        "ultimate",
        "large game",
        "environments.board.ultimate:Ultimate",
        "nine boards of tic-tac-toe; your cell picks the next board",
    ),
    EnvironmentEntry(
        "tictactoe:WxH:K",
        "large board",
        "environments.board.k_in_a_row:create_k_in_a_row",
        "K in a row on a board of up to 15x15",
        r"tictactoe:(\d{1,9})x(\d{1,9}):(\d{1,9})",
    ),
    EnvironmentEntry(
        "four-in-a-row",
        "large board",
        "environments.board.k_in_a_row:create_four_in_a_row",
        "7x6; pieces drop",
    ),
    EnvironmentEntry(
        "gomoku",
        "large board",
        "environments.board.k_in_a_row:create_gomoku",
        "9x9; five or more in a row",
    ),
    EnvironmentEntry(
        "gomoku:WxH",
        "large board",
        "environments.board.k_in_a_row:create_sized_gomoku",
        "five or more in a row, on up to 15x15",
        r"gomoku:(\d{1,9})x(\d{1,9})",
    ),
]
SELF_PLAY_SETTINGS = get_shared_settings(
    "alpha", "epsilon", "epsilon_half_life", "trace_decay", "imagined_games"
) | index_by_name(
    Setting(
        "lookahead",
        float,
        2.0,
        "The greatest search depth before a training move; 0 uses the learned values alone.",
        max_value=10,
    ),
    Setting(
        "random_starts",
        float,
        0.3,
        "The fraction of training games that open with a run of random moves.",
    ),
    Setting(
        "remembered_starts",
        float,
        0.2,
        "The fraction of training games that open like a game against a person.",
    ),
)
LEARNERS = [
    LearnerEntry(
        "n-tuple",
        ("large board",),
        "learners.board.ntuple.learner:NTupleLearner",
        "adds up many small tables, each of which sees a few cells",
        SELF_PLAY_SETTINGS,
    ),
    LearnerEntry(
        "network",
        ("large board", "large game"),
        "learners.board.network.learner:NetworkLearner",
        "a small neural network that grows as it trains",
        SELF_PLAY_SETTINGS,
    ),
]
