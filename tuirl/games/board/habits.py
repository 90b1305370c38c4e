"""The human's habits on one board, as the profile shows them."""

from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.gameplay.plugin import HabitReport
from tuirl.gameplay.preview import Preview
from tuirl.gameplay.profile.store import PlayerStore
from tuirl.games.board.controllers.player_stats import DUEL_MODE, replay_game
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.learners.board.player_model.habits import MAX_GAME_COUNT, find_habits
from tuirl.learners.replay_buffer import GameRecord

PLAYED_MARKER, MISSED_MARKER = "✗", "★"


def load_habits(store: PlayerStore, board: TwoPlayerGame, renderer: str) -> list[HabitReport]:
    """Return the habits in the latest duels on `board` against any rival, without retries."""
    records = []
    for log in store.list_games(MAX_GAME_COUNT, world=board.name, mode=DUEL_MODE, finished=True):
        game, agent_index = replay_game(board, log), 1 - log.setup.get("seat", 0)
        if game and game.is_terminal and "opening" not in log.setup:
            records.append(
                GameRecord(0, tuple(game.moves), agent_index, game.get_score(agent_index))
            )
    reports = []
    for habit in find_habits(board, records[::-1]):
        game, format_move = GameState(board, habit.moves), board.format_move
        markers = {habit.played_move: PLAYED_MARKER}
        caption = f"You took {format_move(habit.played_move)} {PLAYED_MARKER}"
        if habit.missed_move is None:
            last_moves = " and ".join(map(format_move, habit.moves[-2:]))
            caption += f" after {last_moves}."
        else:
            markers[habit.missed_move] = MISSED_MARKER
            caption += f" and missed {format_move(habit.missed_move)} {MISSED_MARKER}."
        model = BoardViewModel(game, game.current_player, markers=markers)
        reports.append(
            HabitReport(
                habit, Preview(renderer, model, caption), board.format_diagram(game.state, markers)
            )
        )
    return reports
