"""The store under locks, concurrent writers, corruption, read-only files and kills."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from random import Random

import pytest

from tuirl.errors import TuirlError
from tuirl.gameplay.profile.store import STORE_FILENAME, GameLog, PlayerStore, Role

PAGE_SIZE = 4096
UNPRIVILEGED_UID = 65534
VERSION_1_SCHEMA = """
pragma journal_mode = wal;
create table games (
    number integer primary key, world text, mode text, agent_id text, agent text, seed integer,
    setup text, moves text, rated integer, finished integer, abandoned integer, result integer,
    score real, updated real
);
create table notes (subject text, name text, value text, primary key (subject, name));
pragma user_version = 1;
pragma wal_checkpoint;
insert into games values (1, 'w', 'duel', 'a', 'Pip', 1, '{}', '[4]', 1, 1, 0, 1, null, 5.0);
insert into notes values ('a', 'unstudied', '[[[0, 3], 1], [[4], 0]]');
"""


@pytest.fixture
def messages():
    return []


@pytest.fixture
def open_store(saves_directory, messages):
    stores = []

    def create_store(directory=saves_directory):
        stores.append(PlayerStore(directory, messages.append))
        return stores[-1]

    yield create_store
    for store in stores:
        store.close()


@pytest.fixture
def restricted_directory():
    """A saves directory in which file permissions apply, even if the tests run as root."""
    if sys.platform == "win32":
        pytest.skip("needs POSIX permissions")
    original_uid = os.geteuid()
    os.seteuid(original_uid or UNPRIVILEGED_UID)
    try:
        with tempfile.TemporaryDirectory() as directory:
            yield Path(directory)
    finally:
        os.seteuid(original_uid)


def add_games(store, *seeds):
    with store.batch_writes():
        for seed in seeds:
            store.save_game(GameLog(None, "w", "duel", "a", "Pip", seed, {}, [seed] * 30, result=1))


def get_seeds(store):
    return sorted(log.seed for log in store.list_games())


def query_file(directory, query):
    with closing(sqlite3.connect(directory / STORE_FILENAME)) as connection:
        return [row[0] for row in connection.execute(query)]


@contextmanager
def hold_lock(directory, mode="exclusive"):
    with closing(sqlite3.connect(directory / STORE_FILENAME, isolation_level=None)) as connection:
        connection.execute("begin" if mode == "shared" else f"begin {mode}")
        connection.execute("select * from games").fetchall()
        yield


def write_wal_store(directory):
    """Write the files that a version 1 process leaves when it is killed before a WAL checkpoint."""
    source = directory / "source"
    source.mkdir(parents=True)
    with closing(sqlite3.connect(source / STORE_FILENAME, isolation_level=None)) as connection:
        connection.executescript(VERSION_1_SCHEMA)
        shutil.copytree(source, directory, dirs_exist_ok=True)
    shutil.rmtree(source)
    assert b"unstudied" not in (directory / STORE_FILENAME).read_bytes()


def create_populated_store(open_store):
    store = open_store()
    add_games(store, *range(400))
    store.set_role("a", Role("Pip"))
    store.add_score("w", "stars", 3)
    store.close()
    return store


def overwrite_page(directory, page_number):
    with (directory / STORE_FILENAME).open("r+b") as file:
        file.seek((page_number - 1) * PAGE_SIZE)
        file.write(b"\xff" * PAGE_SIZE)


@pytest.mark.parametrize("mode", ["shared", "immediate", "exclusive"])
async def test_store_queues_writes_under_lock_and_commits_after_release(
    open_store, saves_directory, messages, wait_until, mode
):
    store = open_store()
    add_games(store, 1)
    with hold_lock(saves_directory, mode):
        add_games(store, 2)
        add_games(store, 3)
        assert get_seeds(store) == [1, 2, 3]
        assert store._database._connection.execute("pragma busy_timeout").fetchone() == (0,)
    await wait_until(lambda: not os.listdir(saves_directory / "pending"))  # noqa: PTH208
    assert sorted(query_file(saves_directory, "select seed from games")) == [1, 2, 3]
    assert messages == []


def test_store_opened_under_lock_reads_existing_games(open_store, saves_directory):
    add_games(open_store(), 1)
    with hold_lock(saves_directory):
        assert get_seeds(open_store()) == [1]


def test_store_keeps_writes_of_process_killed_under_lock(open_store, saves_directory):
    add_games(open_store(), 1)
    script = f"""
import os, pathlib
from tuirl.gameplay.profile.store import GameLog, PlayerStore
store = PlayerStore(pathlib.Path({str(saves_directory)!r}))
store.save_game(GameLog(None, "w", "duel", "a", "Pip", 2, {{}}))
store.update_rating("w", 500, 1)
os._exit(0)
"""
    with hold_lock(saves_directory):
        subprocess.run([sys.executable, "-c", script], check=True)
    assert get_seeds(open_store()) == [1, 2]
    assert open_store().get_rating("w") == (750, 1)


def test_queued_transaction_is_applied_once_by_two_stores(open_store, saves_directory):
    first, second = open_store(), open_store()
    add_games(first, 1)
    with hold_lock(saves_directory):
        first.update_rating("w", 500, 1)
        assert second.get_rating("w") == (750, 1)
        (saves_directory / "pending" / "corrupt.json").write_text(
            '[["replace_row", ["games", [1]]]]'
        )
    assert [store.get_rating("w") for store in (second, first, open_store())] == [(750, 1)] * 3


def test_store_persists_all_concurrent_writes(open_store, messages):
    barrier = threading.Barrier(4)

    def write_results(index):
        store = open_store()
        barrier.wait()
        for seed in range(3 * index, 3 * index + 3):
            add_games(store, seed)
            store.update_rating("w", 500, 1)
            store.append_to_list("a", "mistakes", seed, max_length=20)
        store.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_results, range(4)))
    store = open_store()
    assert get_seeds(store) == sorted(store.get_value("a", "mistakes")) == [*range(12)]
    assert (store.get_rating("w").game_count, messages) == (12, [])


def test_wal_store_keeps_uncheckpointed_rows_and_disables_wal(open_store, saves_directory):
    write_wal_store(saves_directory)
    store = open_store()
    add_games(store, 2)
    assert get_seeds(open_store()) == [1, 2]
    assert [entry[1:] for entry in open_store().get_backlog("a")] == [([0, 3], 1), ([4], 0)]
    assert [path.name for path in saves_directory.iterdir()] == [STORE_FILENAME]
    assert query_file(saves_directory, "pragma journal_mode") == ["delete"]


def test_read_only_wal_store_is_readable_and_commits_once_writable(
    open_store, restricted_directory, messages
):
    directory = restricted_directory
    write_wal_store(directory)
    for path in directory.iterdir():
        path.chmod(0o444)
    directory.chmod(0o555)
    store = open_store(directory)
    add_games(store, 2)
    assert get_seeds(store) == [1, 2]
    assert [message.split(":")[0] for message in messages] == ["Your new games are not saved"]
    directory.chmod(0o755)
    (directory / STORE_FILENAME).chmod(0o644)
    add_games(store, 3)
    assert sorted(query_file(directory, "select seed from games")) == [1, 2, 3]


def test_store_reports_unreadable_directory(open_store, restricted_directory, messages):
    add_games(open_store(restricted_directory), 1)
    restricted_directory.chmod(0)
    store = open_store(restricted_directory)
    assert get_seeds(store) == []
    assert "Permission denied" in messages[0]
    restricted_directory.chmod(0o755)
    assert get_seeds(store) == [1]


def test_repair_keeps_tables_that_are_not_corrupt(open_store, saves_directory, messages):
    create_populated_store(open_store)
    overwrite_page(
        saves_directory,
        *query_file(saves_directory, "select rootpage from sqlite_schema where name='bests'"),
    )
    corrupt_bytes = (saves_directory / STORE_FILENAME).read_bytes()
    store = open_store()
    assert (get_seeds(store), store.get_roles()) == ([*range(400)], {"a": Role("Pip")})
    assert [path.read_bytes() for path in saves_directory.glob("damaged/*")] == [corrupt_bytes]
    assert query_file(saves_directory, "pragma integrity_check") == ["ok"]
    assert len(messages) == 1


def test_repair_loses_only_rows_on_corrupt_pages(open_store, saves_directory):
    create_populated_store(open_store)
    contents, lost_seeds = (saves_directory / STORE_FILENAME).read_bytes(), set()
    for seed in (100, 300):
        index = contents.rindex(json.dumps([seed] * 30).encode()) // PAGE_SIZE
        page = contents[index * PAGE_SIZE :][:PAGE_SIZE]
        lost_seeds |= {
            row_seed for row_seed in range(400) if json.dumps([row_seed] * 30).encode() in page
        }
        overwrite_page(saves_directory, index + 1)
    assert get_seeds(open_store()) == sorted(set(range(400)) - lost_seeds)


def test_repair_keeps_remaining_rows_of_truncated_file(open_store, saves_directory):
    create_populated_store(open_store)
    os.truncate(
        saves_directory / STORE_FILENAME,
        (saves_directory / STORE_FILENAME).stat().st_size - 2 * PAGE_SIZE,
    )
    assert len(get_seeds(open_store())) > 340


@pytest.mark.parametrize("corrupt_text", [b"[7, 7\xff", b"[7, 7}"])
def test_repair_drops_only_row_with_invalid_text(open_store, saves_directory, corrupt_text):
    create_populated_store(open_store)
    (saves_directory / STORE_FILENAME).write_bytes(
        (saves_directory / STORE_FILENAME).read_bytes().replace(b"[7, 7,", corrupt_text)
    )
    assert set(range(400)) - set(get_seeds(open_store())) == {7}


def test_repair_restores_rows_from_memory_snapshot(open_store, saves_directory):
    store = create_populated_store(open_store)
    overwrite_page(saves_directory, 1)
    add_games(store, 400)
    assert get_seeds(open_store()) == [*range(401)]


def test_random_corruption_never_raises_or_blocks_later_writes(open_store, saves_directory):
    create_populated_store(open_store)
    contents = (saves_directory / STORE_FILENAME).read_bytes()
    for seed in range(25):
        rng, corrupt_bytes = Random(seed), bytearray(contents)
        for _ in range(40):
            corrupt_bytes[rng.randrange(100, len(contents))] = rng.randrange(256)
        (saves_directory / STORE_FILENAME).write_bytes(corrupt_bytes)
        store = open_store()
        add_games(store, 1000)
        assert store.get_tally().won >= 1
        assert 1000 in get_seeds(store)
        assert 1000 in query_file(saves_directory, "select seed from games")
        store.close()


def test_store_rejects_newer_schema_without_modifying_file(open_store, saves_directory):
    create_populated_store(open_store)
    query_file(saves_directory, "pragma user_version = 99")
    contents = (saves_directory / STORE_FILENAME).read_bytes()
    with pytest.raises(TuirlError, match="newer tuirl"):
        add_games(open_store(), 1)
    assert (saves_directory / STORE_FILENAME).read_bytes() == contents


def test_batched_reads_see_own_writes_at_once_and_other_writes_afterwards(open_store):
    store, other_store = open_store(), open_store()
    other_store.set_value("a", "before", 1)
    with store.batch_reads():
        store.set_value("a", "own", 2)
        other_store.set_value("a", "other", 3)
        assert store.get_values("a") == {"before": 1, "own": 2}
    assert store.get_values("a") == {"before": 1, "own": 2, "other": 3}
