"""The player store: game logs, best scores and key-value records, kept after agents are deleted."""

import json
import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from tuirl.agents.serialization.header import SaveHeader
from tuirl.evaluation.elo import HumanRating
from tuirl.gameplay.profile.database import Database
from tuirl.gameplay.profile.schema import RATING

STORE_FILENAME = "player.sqlite"
MAX_RECENT_RESULTS = 100
OPENING_KEY = "opening"
"""The `GameLog.setup` key of the moves before a game that starts from a given position."""
TWO_PLAYER_MODE = "two-players"
"""The mode of games between two people, which are excluded from the user's statistics."""
FILTER_CONDITIONS = {"world_glob": "world glob ?", "has_result": "(result is not null) = ?"}


@dataclass
class GameLog:
    """The record of one game, which can be replayed from `seed`, `setup` and `moves`."""

    number: int | None
    """The time of the first save in microseconds, which needs no lock to allocate; None before."""
    world: str
    mode: str
    agent_id: str
    agent: str
    seed: int
    setup: dict[str, Any]
    moves: list[Any] = field(default_factory=list)
    rated: bool = True
    """False after a hint or an undo."""
    finished: bool = False
    abandoned: bool = False
    result: int | None = None
    """The human's result: 1 for a win, 0 for a draw, -1 for a loss, None if not competitive."""
    score: float | None = None
    updated: float = 0.0

    @property
    def has_opening(self) -> bool:
        return OPENING_KEY in self.setup


class Tally(NamedTuple):
    """The human's win, draw and loss counts."""

    won: int = 0
    drawn: int = 0
    lost: int = 0
    recent: tuple[int, ...] = ()
    """The most recent results, oldest first."""

    @property
    def game_count(self) -> int:
        return self.won + self.drawn + self.lost

    def add_results(self, *results: int) -> Tally:
        return Tally(
            self.won + results.count(1),
            self.drawn + results.count(0),
            self.lost + results.count(-1),
            (*self.recent, *results)[-MAX_RECENT_RESULTS:],
        )

    def __str__(self) -> str:
        return f"won {self.won} drew {self.drawn} lost {self.lost}"


class Role(NamedTuple):
    """The purpose of an agent that a game created automatically."""

    rival: str
    """The display name, under which the agent is also grouped."""
    purpose: str = ""
    """Empty for a rival's agent; `play` for a scratch agent that substitutes for `source`."""
    source: str | None = None
    """The id of the agent from which this one was copied."""


class BacklogEntry(NamedTuple):
    """A finished game that is queued for an agent to learn from."""

    id: str
    moves: Any
    """A board game's moves, or the value that `enqueue_log` stored."""
    seat: int
    """The agent's player index."""


class PlayerStore:
    """The thread-safe player store.

    `filters` are column values, such as `world=` or `agent_id=`, or keys of `FILTER_CONDITIONS`.
    """

    def __init__(self, directory: Path, notify: Callable[[str], object] = lambda _: None) -> None:
        self._database = Database(directory / STORE_FILENAME, notify)
        self._last_number = 0
        self.close = self._database.close
        self.batch_reads = self._database.batch_reads
        self.batch_writes = self._database.batch_writes

    def save_game(self, log: GameLog) -> None:
        log.updated = time.time()
        if log.number is None:
            log.number = self._last_number = max(self._last_number + 1, time.time_ns() // 1000)
        row = vars(log) | {name: _encode_json(vars(log)[name]) for name in ("setup", "moves")}
        self._database.apply_operation("replace_row", "games", [*row.values()])

    def list_games(self, limit: int = -1, **filters: object) -> list[GameLog]:
        """Return up to `limit` games that match `filters`, most recently played first."""
        query = (
            f"select * from games {_build_where_clause(filters)} "
            "order by updated desc, number desc limit ?"
        )
        logs = [GameLog(*row) for row in self._database.fetch_rows(query, *filters.values(), limit)]
        for log in logs:
            log.setup, log.moves = json.loads(str(log.setup)), json.loads(str(log.moves))
            log.rated, log.finished, log.abandoned = map(
                bool, (log.rated, log.finished, log.abandoned)
            )
        return logs

    def get_tally(self, **filters: object) -> Tally:
        """Return the results that match `filters`.

        Legacy records, which predate game logs, are filtered only by `world` and `agent_id`.
        """
        legacy_filters = {name: filters[name] for name in ("world", "agent_id") if name in filters}
        # Select distinct rows, because copying an agent used to duplicate its record.
        query = (
            "select distinct world, won, drawn, lost, recent, played "
            f"from earlier {_build_where_clause(legacy_filters)}"
        )
        tally = Tally()
        for _, *totals, recent, _ in self._database.fetch_rows(
            f"{query} order by 6", *legacy_filters.values()
        ):
            won, drawn, lost = (
                total + count for total, count in zip(tally[:3], totals, strict=True)
            )
            tally = Tally(won, drawn, lost, (*tally.recent, *json.loads(recent)))
        # Version 0.3 logged a solved maze puzzle as a win.
        where_clause = f"{_build_where_clause(filters)} and result is not null and mode != 'puzzle'"
        query = f"select result, count(*) from games {where_clause} group by result"
        counts = dict(self._database.fetch_rows(query, *filters.values()))
        query = (
            f"select result from games {where_clause} order by updated desc, number desc limit ?"
        )
        rows = self._database.fetch_rows(query, *filters.values(), MAX_RECENT_RESULTS)
        return Tally(
            tally.won + counts.get(1, 0),
            tally.drawn + counts.get(0, 0),
            tally.lost + counts.get(-1, 0),
            (*tally.recent, *(result for (result,) in reversed(rows)))[-MAX_RECENT_RESULTS:],
        )

    def count_games(self, **filters: object) -> int:
        query = f"select count(*) from games {_build_where_clause(filters)}"
        return int(self._database.fetch_rows(query, *filters.values())[0][0])

    def list_played_worlds(self) -> list[str]:
        """Return the environment names of the user's own games and legacy records, latest first."""
        query = """select world from (select world, updated from games where mode is not ?
            union all select world, played from earlier) group by 1 order by max(updated) desc"""
        return [world for (world,) in self._database.fetch_rows(query, TWO_PLAYER_MODE)]

    def list_played_dates(self) -> list[date]:
        """Return the local dates on which the user played, in ascending order."""
        # Every UTC offset is a multiple of 15 minutes, so each such interval has one local date.
        query = """select distinct cast(updated / 900 as integer) * 900 from (select updated
            from games where mode is not ? union all select played from earlier)
            where updated between 1 and 1e10"""
        rows = self._database.fetch_rows(query, TWO_PLAYER_MODE)
        return sorted({date.fromtimestamp(unix_time) for (unix_time,) in rows})

    def get_last_played_times(self) -> dict[str, float]:
        """Return the Unix time of the user's last game with each agent, by agent id.

        A game with a scratch substitute counts for its owner. Teaching a version 0.3 pupil does not
        count, nor does a maze puzzle, which has its own learners.
        """
        union_query = """select iif(purpose = 'play', source, agent_id) as agent_id, updated
            from games left join roles using (agent_id)
            where (purpose is not 'pupil' or mode not in ('teach', 'manual'))
                and world != 'maze puzzles'
            union all select agent_id, played from earlier"""
        return dict(
            self._database.fetch_rows(
                f"select agent_id, max(updated) from ({union_query}) group by 1"
            )
        )

    def get_last_save_name(self, agent_id: str) -> str | None:
        """Return the save name under which `agent_id` played its latest game."""
        return next((log.agent for log in self.list_games(1, agent_id=agent_id)), None)

    def get_best_scores(self, environment_name: str | None = None) -> dict[str, float]:
        """Return the user's highest scores by name, in `environment_name` or in all
        environments.
        """
        filters = {} if environment_name is None else {"world": environment_name}
        query = f"select name, max(score) from bests {_build_where_clause(filters)} group by name"
        return dict(self._database.fetch_rows(query, *filters.values()))

    def add_score(self, environment_name: str, name: str, score: float) -> bool:
        """Store `score` if it exceeds the best score for `name`, and return whether it does."""
        best_score = self.get_best_scores(environment_name).get(name)
        self._database.apply_operation("update_best_score", environment_name, name, float(score))
        return best_score is None or score > best_score

    def get_rating(self, environment_name: str) -> HumanRating:
        return HumanRating.from_stored(self.get_value(environment_name, RATING, []))

    def update_rating(self, environment_name: str, opponent_rating: float, points: float) -> None:
        """Apply one result to the stored rating, atomically."""
        self._database.apply_operation(
            "update_rating", environment_name, float(opponent_rating), float(points)
        )

    def enqueue_game(self, agent_id: str, moves: Any, player_index: int) -> None:
        row = [uuid.uuid4().hex, agent_id, _encode_json(moves), player_index]
        self._database.apply_operation("replace_row", "backlog", row)

    def enqueue_log(self, log: GameLog, start_index: int) -> None:
        """Queue the moves of `log` from `start_index`, for `GameController.learn_from_log`."""
        names = ("world", "mode", "seed", "setup", "moves", "finished", "abandoned")
        fields = {name: getattr(log, name) for name in names}
        self.enqueue_game(log.agent_id, {"log": fields, "start": start_index}, 0)

    def get_backlog(self, agent_id: str) -> list[BacklogEntry]:
        """Return the queued games of `agent_id`, oldest first."""
        query = "select id, moves, seat from backlog where agent_id = ? order by rowid"
        rows = self._database.fetch_rows(query, agent_id)
        return [
            BacklogEntry(entry_id, json.loads(moves), player_index)
            for entry_id, moves, player_index in rows
        ]

    def delete_backlog_entries(self, entry_ids: Iterable[str]) -> None:
        with self.batch_writes():
            for entry_id in entry_ids:
                self._database.apply_operation("delete_backlog_entry", entry_id)

    def get_value(self, subject: str, name: str, default: Any = None) -> Any:
        """Return the JSON value `name` of `subject`, an environment name or agent id, or
        `default`.
        """
        query = "select value from notes where subject = ? and name = ?"
        return next(
            (
                json.loads(encoded_value)
                for (encoded_value,) in self._database.fetch_rows(query, subject, name)
            ),
            default,
        )

    def get_values(self, subject: str) -> dict[str, Any]:
        """Return all JSON values of `subject`, by name."""
        rows = self._database.fetch_rows("select name, value from notes where subject = ?", subject)
        return {name: json.loads(encoded_value) for name, encoded_value in rows}

    def set_value(self, subject: str, name: str, value: object) -> None:
        self._database.apply_operation("replace_row", "notes", [subject, name, _encode_json(value)])

    def append_to_list(self, subject: str, name: str, value: int, max_length: int) -> None:
        """Append `value` to a list atomically, keeping its last `max_length` items."""
        self._database.apply_operation("append_to_note", subject, name, value, max_length)

    def get_roles(self) -> dict[str, Role]:
        """Return the roles of rivals' agents by agent id, excluding the copies that version 0.3
        listed.
        """
        query = "select * from roles where purpose = ''"
        return {
            agent_id: Role(*role_fields)
            for agent_id, *role_fields in self._database.fetch_rows(query)
        }

    def set_role(self, agent_id: str, role: Role) -> None:
        self._database.apply_operation("replace_row", "roles", [agent_id, *role])

    def import_legacy_records(self, headers: Iterable[SaveHeader]) -> None:
        """Import the format 1 player records in `headers`, once per agent."""
        imported_ids = {
            agent_id for (agent_id,) in self._database.fetch_rows("select agent_id from earlier")
        }
        for header in headers:
            record = header.legacy_record
            if header.id in imported_ids or not (record and (record.played or record.game_count)):
                continue
            totals = (
                record.won,
                record.drawn,
                record.lost,
                _encode_json(record.recent),
                record.played,
            )
            with self.batch_writes():
                for name, score in record.bests.items():
                    self.add_score(header.world, name, score)
                if record.tricks:
                    self.set_value(header.id, "tricks", record.tricks)
                    self.add_score(header.world, "tricks", len(record.tricks))
                self.set_value(header.id, "think", record.think)
                self._database.apply_operation(
                    "replace_row", "earlier", [header.id, header.world, *totals]
                )


def _build_where_clause(filters: Iterable[str]) -> str:
    conditions = (FILTER_CONDITIONS.get(name, f"{name} = ?") for name in filters)
    return "where " + " and ".join(["true", *conditions])


def _encode_json(value: object) -> str:
    return json.dumps(value, default=lambda number: number.tolist())
