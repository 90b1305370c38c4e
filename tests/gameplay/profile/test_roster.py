import shutil
from pathlib import Path

from tuirl.gameplay.profile.roster import build_roster, empty_trash
from tuirl.gameplay.profile.store import Role

RELEASED_SAVE_DIRECTORY = Path(__file__).parents[2] / "fixtures" / "save-directory"


def test_roster_groups_rival_agents_but_not_legacy_copies(player, save_agent):
    roles = {
        "Pip trained": Role("Pip", "trained", "some id"),
        "Pip (nim)": Role("Pip"),
        "Pip": Role("Pip"),
        "Pip 2": None,
        "Renamed": Role("Pip"),
        "Ada": None,
    }
    for name, role in roles.items():
        agent = save_agent(name, "maze")
        if role:
            player.store.set_role(agent.id, role)
    assert [(row.label, row.entry.name) for row in build_roster(player).rows] == [
        ("Ada", "Ada"),
        ("Pip", "Pip"),
        ("└ Pip", "Pip (nim)"),
        ("Pip 2", "Pip 2"),
        ("Pip trained", "Pip trained"),
        ("Renamed", "Renamed"),
    ]


def test_legacy_results_are_listed_and_persist_after_empty_trash(player, saves_directory):
    shutil.copytree(RELEASED_SAVE_DIRECTORY, saves_directory)
    for name in ("Pip", "Twin"):
        (saves_directory / f"{name}.npz").rename(saves_directory / "trash" / f"{name}.1.npz")
    assert empty_trash(player)[0] == 3
    assert player.store.get_best_scores("maze:4x3") == {"stars": 2}
    shutil.copy(RELEASED_SAVE_DIRECTORY / "Pip.npz", saves_directory)
    assert build_roster(player).rows[0].results_text == "won 2 drew 0 lost 1"
