"""The tables of `player.sqlite`, and the operations that modify them.

An operation takes a connection and JSON arguments, so it can be queued in a file and applied later.
A read-modify-write must be one operation: it then reads under the database's write lock.
"""

import json
from collections.abc import Callable
from sqlite3 import Connection
from typing import Any

from tuirl.evaluation.elo import HumanRating

VERSION = 2
RATING = "rating"
MIGRATION = """
create table if not exists games (
    number integer primary key, world text, mode text, agent_id text, agent text, seed integer,
    setup text, moves text, rated integer, finished integer, abandoned integer, result integer,
    score real, updated real
);
create index if not exists games_by_world on games (world, agent_id);
create index if not exists games_by_time on games (updated);
create index if not exists games_by_agent on games (agent_id, updated);
create index if not exists games_by_mode on games (world, mode, updated);
create table if not exists bests (world text, name text, score real, primary key (world, name));
create table if not exists notes (subject text, name text, value text, primary key (subject, name));
create table if not exists roles (agent_id text primary key, rival text, purpose text, source text);
create table if not exists earlier (
    agent_id text primary key, world text, won integer, drawn integer, lost integer, recent text,
    played real
);
create table if not exists backlog (id text primary key, agent_id text, moves text, seat integer);
create table if not exists applied_transactions (id text primary key);
insert or ignore into backlog
    select subject || ':' || game.key, subject, game.value ->> 0, game.value ->> 1
    from notes, json_each(notes.value) as game where name = 'unstudied';
delete from notes where name = 'unstudied'
"""
ROW_CONDITIONS = {
    "games": """json_valid(setup) and json_valid(moves) and typeof(updated) = 'real'
        and typeof(world) = 'text' and coalesce(result, 0) in (-1, 0, 1)""",
    "bests": "typeof(score) = 'real'",
    "notes": "json_valid(value)",
    "roles": "typeof(rival) = 'text' and typeof(purpose) = 'text'",
    "earlier": "json_valid(recent) and typeof(played) = 'real'",
    "backlog": "json_valid(moves) and seat in (0, 1)",
    "applied_transactions": "true",
}
"""The SQL condition that every valid row satisfies, by table name."""


def migrate_schema(connection: Connection) -> None:
    """Upgrade an empty or older database to `VERSION`, within the caller's transaction."""
    for statement in MIGRATION.split(";"):
        connection.execute(statement)
    connection.execute(f"pragma user_version = {VERSION}")


def replace_row(connection: Connection, table: str, row: list[Any]) -> None:
    if table not in ROW_CONDITIONS:
        raise ValueError(f"unknown table {table!r}")
    connection.execute(f"replace into {table} values ({', '.join('?' * len(row))})", row)


def update_best_score(
    connection: Connection, environment_name: str, name: str, score: float
) -> None:
    query = """insert into bests values (?, ?, ?) on conflict (world, name) do
        update set score = excluded.score where excluded.score > score"""
    connection.execute(query, (environment_name, name, score))


def update_rating(
    connection: Connection, environment_name: str, opponent_rating: float, points: float
) -> None:
    rating = HumanRating.from_stored(_read_list(connection, environment_name, RATING)).apply_result(
        opponent_rating, points
    )
    replace_row(connection, "notes", [environment_name, RATING, json.dumps(rating)])


def append_to_list(
    connection: Connection, subject: str, name: str, value: object, max_length: int
) -> None:
    values = [*_read_list(connection, subject, name), value][-max_length:]
    replace_row(connection, "notes", [subject, name, json.dumps(values)])


def delete_backlog_entry(connection: Connection, entry_id: str) -> None:
    connection.execute("delete from backlog where id = ?", (entry_id,))


def _read_list(connection: Connection, subject: str, name: str) -> list[Any]:
    query = "select value from notes where subject = ? and name = ?"
    row = connection.execute(query, (subject, name)).fetchone()
    return json.loads(row[0]) if row else []


OPERATIONS: dict[str, Callable[..., None]] = {
    "replace_row": replace_row,
    "update_best_score": update_best_score,
    "update_rating": update_rating,
    "append_to_note": append_to_list,
    "delete_backlog_entry": delete_backlog_entry,
}
"""The operations, by the name under which a queued transaction serializes them."""
