"""The plugin for two-player games: their controllers, home screen data and morning report."""

from collections.abc import Sequence
from typing import cast

from tuirl import registry
from tuirl.agents.agent import Agent
from tuirl.agents.serialization.header import SaveHeader
from tuirl.environments.base import Environment, resolve_environment
from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.evaluation.elo import PLACEMENT_GAME_COUNT
from tuirl.evaluation.refutations import Refutation
from tuirl.formatting import format_quantity
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.plugin import GamePlugin, HabitReport, HomeRow, MenuAction, RefutedWin
from tuirl.gameplay.preview import Preview, describe_log
from tuirl.gameplay.profile.player import AgentInfo, PlayerProfile
from tuirl.gameplay.profile.store import BacklogEntry, GameLog
from tuirl.games.board.controllers.duel import DuelController
from tuirl.games.board.controllers.ghost import GhostController
from tuirl.games.board.controllers.player_stats import DUEL_MODE, replay_game
from tuirl.games.board.controllers.retry import create_retry_setup, describe_goal, is_goal_met
from tuirl.games.board.controllers.review import ReviewController
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.controllers.tricks import list_tricks
from tuirl.games.board.controllers.two_players import TwoPlayerController
from tuirl.games.board.controllers.watch import BoardWatchController
from tuirl.games.board.progress import load_progress
from tuirl.registry.board_screens import SUCCESSORS
from tuirl.registry.user_games import is_user_game_name
lazy from tuirl.games.board.habits import load_habits

PREVIEW_RENDERER = "games.board.views.preview:render_preview"
OLD_MOVE_MARKER, NEW_MOVE_MARKER = "✗ old", "★ new"
MAX_SCANNED_GAMES = 200
ALTERNATIVE_SIZE_ACTIONS = {
    "gomoku": MenuAction("15x15", OpenRequest("gomoku:15x15", DUEL_MODE), "The full-size board.")
}


class BoardGamePlugin(GamePlugin):
    default_rival_name = "Pip"
    controller_classes = (
        DuelController,
        BoardWatchController,
        ReviewController,
        GhostController,
        TwoPlayerController,
    )

    def learn_entry(self, player: PlayerProfile, agent: Agent, entry: BacklogEntry) -> None:
        agent.learn_from(entry.moves, entry.seat)

    def build_home_row(self, player: PlayerProfile, environment_name: str) -> HomeRow:
        store, extra_actions = (
            player.store,
            [ALTERNATIVE_SIZE_ACTIONS[environment_name]]
            if environment_name in ALTERNATIVE_SIZE_ACTIONS
            else [],
        )
        two_player_action = MenuAction(
            TwoPlayerController.title,
            OpenRequest(environment_name, TwoPlayerController.name),
            TwoPlayerController.description,
        )
        rival = next(iter(player.list_rivals(environment_name)), None)
        if rival is None:
            request = OpenRequest(environment_name, DUEL_MODE)
            if predecessor := _find_solved_predecessor(player, environment_name):
                detail = f"{predecessor.title} is solved. This goes far deeper."
                actions = [MenuAction("Play", request, detail), *extra_actions, two_player_action]
                return HomeRow("Play this next.", actions, is_recommended=True)
            detail = "It studies each time you win."
            return HomeRow(
                "", [MenuAction("Play", request, detail), *extra_actions, two_player_action]
            )
        board = resolve_environment(environment_name)
        assert isinstance(board, TwoPlayerGame)
        header, rating = rival.header, store.get_rating(environment_name)
        progress = load_progress(store, board, header.id)
        parts = [rival.name, f"{format_quantity(len(progress.generations), 'generation')} beaten"]
        if tricks := list_tricks(board):
            parts.append(f"{len(progress.tricks)} of {len(tricks)} tricks")
        elif rating.game_count >= PLACEMENT_GAME_COUNT:
            parts.append(f"your rating {rating.rating:.0f}")
        unfinished_games = store.list_games(
            1, world=environment_name, agent_id=header.id, mode=DUEL_MODE, finished=False
        )
        tally = store.get_tally(agent_id=header.id)
        tally_text = f"You {tally}." * bool(tally.game_count)
        actions = [MenuAction("Play", OpenRequest(environment_name, DUEL_MODE), tally_text)]
        if unfinished_games:
            position_text = (
                f"Your game with {rival.name} stands at move {len(unfinished_games[0].moves) + 1}."
            )
            actions = [
                MenuAction("Continue", OpenRequest(environment_name, DUEL_MODE), position_text)
            ]
        if store.list_games(1, world=environment_name, mode=DUEL_MODE, finished=True):
            actions.append(
                MenuAction(
                    "Review",
                    OpenRequest(environment_name, ReviewController.name),
                    ReviewController.description,
                )
            )
        if tally.game_count:
            request = OpenRequest(environment_name, GhostController.name)
            extra_actions.append(
                MenuAction(GhostController.title, request, GhostController.description)
            )
        return HomeRow(" · ".join(parts), [*actions, *extra_actions, two_player_action])

    def build_preview(
        self, player: PlayerProfile, environment: Environment, request: OpenRequest
    ) -> Preview:
        board = cast(TwoPlayerGame, environment)
        logs = (
            player.store.list_games(1, world=board.name, mode=request.mode, finished=False)
            if request.mode == TwoPlayerController.name
            else player.store.list_games(1, world=board.name, mode=DUEL_MODE)
        )
        for log in logs:
            if game := replay_game(board, log):
                model = BoardViewModel(game, log.setup.get("seat", 0))
                return Preview(PREVIEW_RENDERER, model, describe_log(log, "game"))
        return Preview(PREVIEW_RENDERER, BoardViewModel(GameState(board)), "a new game")

    def build_position_preview(
        self, environment: Environment, moves: list[int], caption: str
    ) -> Preview:
        game = GameState(cast(TwoPlayerGame, environment), moves)
        return Preview(PREVIEW_RENDERER, BoardViewModel(game, game.current_player), caption)

    def describe_rival(self, player: PlayerProfile, environment: Environment) -> str:
        if not (rival := self.find_rival(player, environment)):
            return super().describe_rival(player, environment)
        evaluation, text = rival.header.evaluation, f"Your rival is {rival.name}."
        if evaluation and rival.header.metric_name == "rating":
            text = f"Your rival {rival.name} is rated {evaluation.score:.0f}."
        elif evaluation:
            text = f"Your rival {rival.name}: {evaluation.summary.partition(';')[0]}."
        return text + _describe_human_rating(player, environment.name, environment.title)

    def describe_next_goal(
        self, player: PlayerProfile, environment: Environment, request: OpenRequest
    ) -> str:
        if request.mode == TwoPlayerController.name:
            return "beat a friend"
        board = cast(TwoPlayerGame, environment)
        if not (rival := self.find_rival(player, board)):
            return super().describe_next_goal(player, board, request)
        if _is_solved(rival):
            name = SUCCESSORS.get(board.name)
            title = resolve_environment(name).title.lower() if name else "another game"
            return f"try {title}, as {rival.name} has solved this one"
        progress = load_progress(player.store, board, rival.header.id)
        if not progress.generations:
            return f"beat {rival.name} without a hint or an undo"
        if trick := next((t for t in list_tricks(board) if t.name not in progress.tricks), None):
            return f"win the trophy “{trick.name}”"
        return f"raise your score to {len(progress.generations) + 1} generations beaten"

    def list_habits(self, player: PlayerProfile, environment: Environment) -> Sequence[HabitReport]:
        return load_habits(player.store, cast(TwoPlayerGame, environment), PREVIEW_RENDERER)

    def build_agent_preview(self, player: PlayerProfile, info: AgentInfo) -> Preview:
        return self.build_preview(player, _load_board(player, info), OpenRequest())

    def describe_training_result(self, player: PlayerProfile, info: AgentInfo) -> str:
        text, world = super().describe_training_result(player, info), info.header.world
        is_rated = info.header.metric_name == "rating"
        return text + _describe_human_rating(player, world, "this game") * is_rated

    def get_game_labels(self, player: PlayerProfile, header: SaveHeader) -> dict[int, str]:
        return _match_game_labels(_get_refutations(header), _list_finished_duels(player, header))

    def list_refuted_wins(self, player: PlayerProfile, info: AgentInfo) -> Sequence[RefutedWin]:
        if not (refutations := _get_refutations(info.header)):
            return ()
        board = _load_board(player, info)
        logs = _list_finished_duels(player, info.header)
        labels = _match_game_labels(refutations, logs)
        return [
            _build_refuted_win(board, info, number, labels[number], answer, logs)
            for number, answer in refutations.items()
        ]


def _is_solved(rival: AgentInfo) -> bool:
    return bool(rival.header.evaluation and rival.header.evaluation.solved)


def _find_solved_predecessor(player: PlayerProfile, environment_name: str) -> Environment | None:
    """Return a game whose successor is `environment_name`, if its rival cannot be beaten."""
    for name, successor_name in SUCCESSORS.items():
        if successor_name == environment_name and any(
            map(_is_solved, player.list_rivals(name)[:1])
        ):
            return resolve_environment(name)
    return None


def _list_finished_duels(player: PlayerProfile, header: SaveHeader) -> list[GameLog]:
    return player.store.list_games(
        MAX_SCANNED_GAMES, agent_id=header.id, mode=DUEL_MODE, finished=True
    )


def _get_refutations(header: SaveHeader) -> dict[int, Refutation]:
    """Return the refutations of the latest run, by replay buffer number."""
    reviewed_wins = header.run.reviewed_wins if header.run else []
    return {win.game: win.answer for win in reviewed_wins if win.answer}


def _match_game_labels(refutations: dict[int, Refutation], logs: list[GameLog]) -> dict[int, str]:
    unmatched_logs = [log for log in logs if log.result in (1, None)]
    return {
        number: _pop_game_label(unmatched_logs, refutation, number)
        for number, refutation in refutations.items()
    }


def _pop_game_label(logs: list[GameLog], refutation: Refutation, game_number: int) -> str:
    """Remove the first of `logs` that `refutation` applies to, and return its name on the screen.

    `game_number` is the default. It can differ from the screen's, because it counts retries.
    """
    moves = [*refutation.opening, refutation.was]
    for log in logs:
        if log.moves[: len(moves)] == moves:
            logs.remove(log)
            return f"game {log.setup.get('game', game_number)}" if log.result else "a retry"
    return f"game {game_number}"


def _load_board(player: PlayerProfile, info: AgentInfo) -> TwoPlayerGame:
    """Return the environment of `info`, without loading its tables if the name suffices.

    A user's game must be loaded already, as the home screen calls this and runs no code.
    """
    if registry.find_environment(info.header.world) or is_user_game_name(info.header.world):
        return cast(TwoPlayerGame, resolve_environment(info.header.world))
    return cast(TwoPlayerGame, player.repository.load(info.entry.name).world)


def _describe_human_rating(player: PlayerProfile, world: str, title: str) -> str:
    """Return a sentence with a leading space, or "" while the rating is provisional."""
    rating = player.store.get_rating(world)
    is_placed = rating.game_count >= PLACEMENT_GAME_COUNT
    return f" Your rating in {title} is {rating.rating:.0f}." * is_placed


def _build_refuted_win(
    board: TwoPlayerGame,
    info: AgentInfo,
    game_number: int,
    game_label: str,
    refutation: Refutation,
    logs: list[GameLog],
) -> RefutedWin:
    game, setup = GameState(board, refutation.opening), create_retry_setup(board, refutation)
    markers = {refutation.was: OLD_MOVE_MARKER, refutation.now: NEW_MOVE_MARKER}
    model = BoardViewModel(game, 1 - game.current_player, markers=markers)
    caption = f"{OLD_MOVE_MARKER} move  {NEW_MOVE_MARKER} move"
    text = (
        f"Here {info.name} took {board.format_move(refutation.was)} and lost. "
        f"Now it takes {board.format_move(refutation.now)}."
    )
    moves = [*refutation.opening, refutation.was]
    move_lines = [
        f"{number:>3} {'you' if (len(moves) - number) % 2 else info.name}: "
        + board.format_move(move)
        for number, move in enumerate(moves, 1)
    ]
    retries = (replay_game(board, log) for log in logs[::-1] if log.setup | setup == log.setup)
    return RefutedWin(
        game_number,
        game_label,
        Preview(PREVIEW_RENDERER, model, caption),
        text,
        move_lines,
        describe_goal(setup),
        OpenRequest(mode=DUEL_MODE, agent_name=info.entry.name, setup=setup),
        [is_goal_met(setup, retry) for retry in retries if retry],
    )
