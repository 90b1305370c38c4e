import csv
import json

from tuirl.interchange.export import format_csv


def list_agent_names(tuirl):
    return [agent["agent"] for agent in tuirl("agents --json").json["agents"]]


def test_agents_subcommands_copy_rename_delete_restore_and_import(
    run_cli, save_agent, tmp_path, saves_directory
):
    save_agent("Pip", steps=50)
    run_cli("agents copy pip")
    run_cli("agents rename 'Pip copy' 'Zoë [b] {0}'")
    run_cli("agents delete Pip")
    assert list_agent_names(run_cli) == ["Zoë [b] {0}"]
    run_cli("agents restore")
    run_cli("agents", "export", "Pip", tmp_path / "gift.npz")
    assert run_cli("agents", "import", tmp_path / "gift.npz").stdout == "Imported gift.\n"
    assert list_agent_names(run_cli) == ["gift", "Pip", "Zoë [b] {0}"]
    assert run_cli("agents show gift --json").json["steps"] == 50
    assert "Zoë [b] {0}  tictactoe" in run_cli("agents").stdout
    assert str(saves_directory) in run_cli("agents").stdout


def test_export_writes_table_and_history_with_state_names(
    run_cli, save_agent, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    maze_agent, _ = save_agent("Walker", "maze", steps=50), save_agent("Pip")
    for arguments in ("Walker q.csv", "Walker curve.csv --history", "Pip pip.json"):
        assert run_cli(f"agents export {arguments}").exit_code == 0
    rows = list(csv.DictReader((tmp_path / "q.csv").read_text("utf-8").splitlines()))
    assert (len(rows), rows[1]["action"]) == (48 * 4, "right")
    assert float(rows[1]["value"]) == maze_agent.q[0, 1]
    assert (tmp_path / "curve.csv").read_text().splitlines()[1].startswith("50,")
    assert json.loads((tmp_path / "pip.json").read_bytes())["table"][0]["position"] == ".../.../..."


def test_export_does_not_overwrite_without_force(run_cli, save_agent, tmp_path):
    save_agent("Pip")
    (existing_path := tmp_path / "mine.csv").write_text("mine")
    assert run_cli("agents", "export", "Pip", existing_path).exit_code == 2
    assert existing_path.read_text() == "mine"


def test_format_csv_escapes_formulas():
    assert format_csv(["a", "b"], [["=1+1", -2]]).splitlines()[1] == "'=1+1,-2"


def test_empty_trash_removes_deleted_agents(run_cli, save_agent, saves_directory):
    for name in ("Pip", "Pip", "Moss"):
        save_agent(name)
    run_cli("agents delete Pip")
    assert run_cli("agents empty-trash --json").json["removed"] == 1
    assert (list((saves_directory / "trash").iterdir()), list_agent_names(run_cli)) == (
        [],
        ["Moss"],
    )
