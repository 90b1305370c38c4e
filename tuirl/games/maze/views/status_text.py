"""Text formatting shared by the maze views."""

from textual.content import Content
from textual.geometry import Size

from tuirl.environments.finite.mdp import Transition
from tuirl.environments.maze.maze import CLIFF, GOAL, OBSTACLE, PIT, Maze
from tuirl.gameplay.policy_view import PolicyView
from tuirl.games.maze.controllers.steps import describe_step
from tuirl.games.maze.views.tiles import GLYPHS
from tuirl.ui.screens.game import agent_panel
from tuirl.ui.widgets.text import Renderable

HUMAN_STYLE, RIVAL_STYLE, MUTED_STYLE = "bold $text-accent", "bold $text-primary", "$text-muted"


def highlight_keys(text: str) -> Content:
    """Return `text` with the key names, which are delimited by backticks, highlighted."""
    parts = enumerate(text.split("`"))
    return Content.assemble(*((part, HUMAN_STYLE if index % 2 else "") for index, part in parts))


def render_reward_legend(maze: Maze, width: int) -> list[Renderable]:
    """Return the rewards, slip probability and wind of `maze`, two entries per line."""
    cell_rewards = [
        (GOAL, "goal", maze.goal, "$text-success"),
        (OBSTACLE, "mud", maze.obstacle, "$text-warning"),
        (PIT, "pit", maze.pit, "$text-error"),
        (CLIFF, "cliff", maze.cliff, "$text-error"),
    ]
    entries = [Content(f"· step {maze.step:zg}")]
    entries += [
        Content.assemble(
            (GLYPHS[cell], colour),
            f" {label}" + f" {reward:+zg}" * (reward not in (maze.step, 0) and not maze.exits),
        )
        for cell, label, reward, colour in cell_rewards
        if cell in maze.cells
    ]
    entries += [Content(f"~ {maze.slip:.0%} slip")] if maze.slip else []
    entries += [Content("^ wind")] if maze.wind else []
    pairs = (entries[start_index : start_index + 2] for start_index in range(0, len(entries), 2))
    return [
        Content("").join(entry.truncate(width // 2, pad=True) for entry in pair) for pair in pairs
    ]


def format_goal_offset(maze: Maze, state: int) -> str:
    """Return the row and column offset from `state` to the goal, ignoring walls."""
    goal, position = divmod(maze.cells.index(GOAL), maze.width), divmod(state, maze.width)
    row_offset, column_offset = goal[0] - position[0], goal[1] - position[1]
    directions = "up" if row_offset < 0 else "down", "left" if column_offset < 0 else "right"
    return f"{abs(row_offset)} {directions[0]}, {abs(column_offset)} {directions[1]}"


def render_step(maze: Maze, step: Transition, subject: str, verb: str) -> Content:
    """Return the description of `step`, highlighted if it was a slip."""
    return Content.styled(
        f"{subject} {describe_step(maze, step, verb)}", "bold $text-warning" * bool(step.outcome)
    )


def render_action_values(policy_view: PolicyView, state: int, width: int) -> list[Renderable]:
    """Return a panel of the action values of `state`, or nothing if it is not a decision state."""
    return (
        [agent_panel.render_action_values(policy_view, state, Size(width, 5))]
        if policy_view.mdp.decision_state_mask[state]
        else []
    )
