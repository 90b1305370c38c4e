"""The input and confirmation dialogs of the Agents screen."""

from collections.abc import Callable
from pathlib import Path

from tuirl.agents.budget import Budget
from tuirl.errors import UsageError
from tuirl.fileio.filesystem import is_regular_file
from tuirl.formatting import format_quantity, format_timestamp, parse_duration
from tuirl.interchange import export
from tuirl.repository import names
from tuirl.repository.operations import DeletedAgent
from tuirl.repository.repository import AgentRepository
from tuirl.ui.dialogs.basic import InputDialog, MenuDialog, MenuItem, parse_path_input
from tuirl.ui.screens.base import BaseScreen

EXPORT_MENU_ITEMS = [
    MenuItem("A save", "for another tuirl to import", ("table", ".npz")),
    MenuItem("Its table, as CSV", "what it knows, with readable states", ("table", "-table.csv")),
    MenuItem("Its Q table, for NumPy", "values by state and action", ("table", ".npy")),
    MenuItem("Its history, as CSV", "the learning curve", ("history", "-history.csv")),
    MenuItem("Both, as JSON", "with its settings", ("table", ".json")),
]


def create_budget_dialog(agent_name: str) -> InputDialog[Budget]:
    def parse_budget(text: str) -> Budget:
        return Budget(seconds=parse_duration(text)) if text.strip() else Budget()

    intro = "For how long at most? As in 30s or 2h. Empty: until solved or no longer gaining."
    return InputDialog(f"Train {agent_name}", intro, "1 min", parse_budget)


def create_rename_dialog(repository: AgentRepository, agent_name: str) -> InputDialog[str]:
    def parse_new_name(text: str) -> str:
        if (existing_name := repository.find_name(names.validate_name(text))) not in (
            None,
            agent_name,
        ):
            raise UsageError(f"there is already an agent named {existing_name!r}")
        return text

    return InputDialog(f"Rename {agent_name}", "Its new name:", agent_name, parse_new_name)


def create_trash_menu(deleted_agents: list[DeletedAgent]) -> MenuDialog[list[DeletedAgent]]:
    """Return a menu whose result is a list of one agent to restore, or `deleted_agents` itself to
    empty the trash.
    """
    items = [
        MenuItem(
            f"Restore {deleted_agent.name}",
            f"deleted {format_timestamp(deleted_agent.deleted_at)}",
            [deleted_agent],
        )
        for deleted_agent in deleted_agents
    ]
    return MenuDialog(
        "Trash", [*items, MenuItem("Empty the trash", "frees the disk, for good", deleted_agents)]
    )


def create_empty_trash_confirmation(deleted_agents: list[DeletedAgent]) -> MenuDialog[bool]:
    items = [MenuItem("Keep them", "", False), MenuItem("Remove them for good", "", True)]
    return MenuDialog(
        "Empty the trash?",
        items,
        f"It holds {format_quantity(len(deleted_agents), 'deleted agent')}.",
    )


def create_import_dialog() -> InputDialog[Path]:
    def parse_import_path(text: str) -> Path:
        if not is_regular_file(path := parse_path_input(text)):
            raise UsageError(f"there is no file {path}")
        return path

    return InputDialog("Import", "The path of a save, ending in .npz:", "", parse_import_path)


def prompt_for_export(
    screen: BaseScreen, agent_name: str, run_operation: Callable[[Callable[[], str]], None]
) -> None:
    """Prompt for an export format and path, and pass the export operation to `run_operation`."""

    def parse_export_path(text: str) -> Path:
        export.validate_export_path(path := parse_path_input(text), export.FORMATS)
        return path

    def prompt_for_path(choice: tuple[str, str] | None) -> None:
        def write_export(path: Path) -> str:
            export.export_agent(screen.tuirl_app.repository.load(agent_name), path, part)
            return str(path)

        if choice:
            part, suffix = choice
            dialog = InputDialog(
                f"Export {agent_name}",
                "To which file?",
                str(Path.cwd() / (agent_name + suffix)),
                parse_export_path,
            )
            screen.app.push_screen(
                dialog, lambda path: run_operation(lambda: write_export(path)) if path else None
            )

    screen.app.push_screen(MenuDialog(f"Export {agent_name}", EXPORT_MENU_ITEMS), prompt_for_path)
