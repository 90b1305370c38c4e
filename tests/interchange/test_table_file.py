import json
import pickle
import shlex
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from tuirl import Agent, UsageError
from tuirl.environments.base import resolve_environment
from tuirl.interchange.export import export_agent
from tuirl.interchange.table_file import import_q_table
from tuirl.solvers.mdp.dp import solve_mdp

ENVIRONMENT = resolve_environment("maze:4x3")
Q = np.arange(48).reshape(12, 4) % 7 / 4 - 0.5
EXPECTED_Q = (Q * ENVIRONMENT.mdp.decision_state_mask[:, None]).tolist()


def format_q_table(format_cell=str, delimiter=",", format_label=None, order=slice(None)):
    rows = (
        [*([format_label(state)] if format_label else []), *map(format_cell, row[order])]
        for state, row in enumerate(Q)
    )
    return "".join(delimiter.join(row) + "\n" for row in rows)


CSV_TEXTS = {
    "savetxt": format_q_table("{:.18e}".format, " "),
    "savetxt with a header": "# my table\n# up,right,down,left\n" + format_q_table(),
    "pandas": ",0,1,2,3\n" + format_q_table(format_label=str),
    "pandas without an index": "0,1,2,3\n" + format_q_table(),
    "R": '"","V1","V2","V3","V4"\n' + format_q_table(format_label=lambda n: f'"{n + 1}"'),
    "named actions": "State,Left,Down,Right,Up\n"
    + format_q_table(format_label=str, order=slice(None, None, -1)),
    "named states": format_q_table(delimiter="\t", format_label=ENVIRONMENT.get_state_name),
    "Excel in German": "Tabelle;;;\n;;;\n"
    + format_q_table(lambda x: str(x).replace(".", ","), ";"),
    "a row an action": "\n".join(",".join(map(str, column)) for column in Q.T),
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", CSV_TEXTS)
def test_import_reads_csv_dialects(tmp_path, form, encoding):
    (path := tmp_path / "q.csv").write_text(CSV_TEXTS[form], encoding, newline="\r\n")
    assert import_q_table(path, ENVIRONMENT)[0].q.tolist() == EXPECTED_Q


@pytest.mark.parametrize("table", [Q, Q.T, Q.astype(">f4"), Q.reshape(3, 4, 4)])
def test_import_reads_compatible_array_layouts(tmp_path, table):
    np.save(tmp_path / "q.npy", table)
    np.savez(tmp_path / "q.npz", table)
    for name in ("q.npy", "q.npz"):
        assert import_q_table(tmp_path / name, ENVIRONMENT)[0].q.tolist() == EXPECTED_Q


@pytest.mark.parametrize("suffix", [".npy", ".csv", ".json"])
@pytest.mark.parametrize("name", ["maze", "gambler", "two-doors"])
def test_export_and_import_preserve_q_values(tmp_path, name, suffix):
    agent = Agent.create(name, "value-iteration")
    agent.train(steps=20)
    export_agent(agent, path := tmp_path / f"q{suffix}")
    legal = agent.world.mdp.legal
    assert import_q_table(path, agent.world)[0].q[legal].tolist() == agent.q[legal].tolist()
    assert suffix != ".npy" or np.array_equal(np.isfinite(np.load(path)), legal)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        (
            format_q_table() + "1.5,2,3,4\n",
            "13 rows of 4 values, but maze:4x3 has 12 states and 4 actions",
        ),
        (format_q_table(format_label=str, order=slice(3)), "12 rows of 3 values"),
        (format_q_table().replace("-0.25", "high", 1), "line 1: 'high' is not a number"),
        (format_q_table().replace("-0.5", "nan", 1), r"no value for action up in state \(0,0\)"),
        (
            format_q_table(format_label=lambda n: str(n // 2)),
            "line 2 duplicates line 1",
        ),
        (format_q_table(lambda _: "1,500", ";"), "may mark decimals or thousands"),
    ],
)
def test_import_rejects_invalid_csv(tmp_path, text, message):
    (path := tmp_path / "q.csv").write_text(text)
    with pytest.raises(UsageError, match=message):
        import_q_table(path, ENVIRONMENT)


def test_import_evaluates_table_exactly(run_cli, tmp_path):
    solution = solve_mdp(ENVIRONMENT.mdp, 0.9)
    np.save(tmp_path / "best.npy", solution.q)
    np.save(tmp_path / "worst.npy", -solution.q)
    results = [
        run_cli(f"agents import {tmp_path}/{name}.npy --world maze:4x3 --gamma 0.9 --json").json
        for name in ("best", "worst")
    ]
    assert [result["solved"] for result in results] == [True, False]
    assert run_cli("eval best --json").json["start_value"] == pytest.approx(solution.start_value)
    assert "--world WORLD" in run_cli(f"agents import {tmp_path}/best.npy").stderr


class UnpickleDetector:
    def __reduce__(self):
        return open, ("opened", "w")


@pytest.mark.parametrize("name", ["q.pkl", "dictionary.npy"])
def test_import_rejects_pickle_and_prints_conversion_command(run_cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with (tmp_path / name).open("wb") as file:
        payload = {"qtable": Q, "extra": UnpickleDetector()}
        pickle.dump(payload, file) if name.endswith("pkl") else np.save(file, payload)
    result = run_cli(f"agents import {name} Mine --world maze:4x3")
    assert result.exit_code == 2
    assert not (tmp_path / "opened").exists()
    subprocess.run([sys.executable, *shlex.split(result.stderr.split(": python")[1])], check=True)
    assert np.load("q.npy").tolist() == Q.tolist()


def build_json_tables(rows):
    return {
        "rows": rows,
        "transposed": np.transpose(rows).tolist(),
        "grid": np.reshape(rows, (3, 4, 4)).tolist(),
        "nested": {"gamma": 0.9, "Q": rows},
        "state indices": dict(enumerate(rows)),
        "state names": {f"({n // 4}, {n % 4})": row for n, row in enumerate(rows)},
        "action indices": [dict(enumerate(row)) for row in rows],
        "records": [
            {"state": state, "action": action, "value": value}
            for (state, action), value in np.ndenumerate(rows)
        ],
    }


UDLR = ["up", "down", "left", "right"]
UDLR_TABLE = Q[:, [0, 2, 3, 1]]


@pytest.mark.parametrize(("table", "actions"), [(Q, None), (UDLR_TABLE, UDLR)])
@pytest.mark.parametrize("layout", build_json_tables(Q.tolist()))
def test_import_reads_json_layouts(tmp_path, layout, table, actions):
    (path := tmp_path / "q.json").write_text(json.dumps(build_json_tables(table.tolist())[layout]))
    assert import_q_table(path, ENVIRONMENT, actions)[0].q.tolist() == EXPECTED_Q


@pytest.mark.parametrize(
    "text",
    [
        format_q_table(order=[0, 2, 3, 1]),
        ",0,1,2,3\n" + format_q_table(format_label=str, order=[0, 2, 3, 1]),
        "\n".join(",".join(map(str, column)) for column in UDLR_TABLE.T),
        "state,action,value\n"
        + "".join(f"{s},{a},{value}\n" for (s, a), value in np.ndenumerate(UDLR_TABLE)),
        CSV_TEXTS["named actions"],
    ],
    ids=["rows", "indexed", "transposed", "entries", "names override the order"],
)
def test_action_order_applies_to_csv(tmp_path, text):
    (path := tmp_path / "q.csv").write_text(text)
    assert import_q_table(path, ENVIRONMENT, UDLR)[0].q.tolist() == EXPECTED_Q


def test_import_command_reads_json_and_action_order(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corridor.txt").write_text("slip: 0\nstep: -1\ngoal: 10\nS..G\n")
    values = {"left": 0, "up": 0, "down": 0, "right": 1}
    (tmp_path / "q.json").write_text(json.dumps({f"(0, {n})": values for n in range(3)}))
    np.save("udlr.npy", [[0, 0, 0, 1]] * 4)
    for arguments in ("q.json", "udlr.npy --actions up,down,left,right"):
        result = run_cli(f"agents import {arguments} --world corridor.txt --json")
        assert result.json["score"] == pytest.approx(-1 - 0.99 + 10 * 0.99**2)


@pytest.mark.parametrize(
    ("actions", "message"),
    [(["up", "up", "left", "right"], "each action"), (["north"], "unknown action 'north'")],
)
def test_import_rejects_invalid_action_order(tmp_path, actions, message):
    np.save(path := tmp_path / "q.npy", Q)
    with pytest.raises(UsageError, match=message):
        import_q_table(path, ENVIRONMENT, actions)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.json", b"{(0, 0): [1]}", "invalid JSON at line 1, column 2"),
        ("q.json", b"3", "expected a non-empty JSON array or object"),
        ("q.json", b"[[1, 2], [3]]", "differ in length"),
        ("q.json", b'[[1, "high"]]', '"high" is not a number'),
        ("q.json", b"[[1, 2]]", r"shape \(1, 2\), which does not fit"),
        ("q.json", b'{"hall": [1, 2, 3, 4]}', "'hall' is no state"),
        ("q.json", b'{"0": {"north": 1}}', "'north' is no action"),
        ("q.json", b'{"0": 1}', "expected a state with an array of 4 values"),
        ("q.json", b'{"0": {"up": 1, "UP": 2}}', "two values"),
        ("q.json", b'{"0": [1, 2, 3, 4]}', r"no value for action up in state \(0,1\)"),
        ("q.h5", b"\x89HDF\r\n\x1a\n\0\0", "unsupported binary format"),
        ("q.yaml", b"q:\n  - [1, 2]\n", "not in a supported format"),
    ],
)
def test_import_rejects_invalid_json_and_unsupported_formats(tmp_path, name, content, message):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=message):
        import_q_table(path, ENVIRONMENT)


def test_import_rejects_xlsx(run_cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "q.xlsx", "w") as container:
        container.writestr("xl/workbook.xml", "<workbook/>")
    result = run_cli(f"agents import {tmp_path}/q.xlsx --world maze:4x3")
    assert result.exit_code == 2
    assert "ZIP archive with no NumPy arrays" in result.stderr
