"""The side panel of a co-op run: the purse, the doors, the companion's reason and the shop."""

from textual.content import Content
from textual.geometry import Size

from tuirl.environments.dungeon.coop.floor import OMENS, STAINS
from tuirl.environments.dungeon.coop.run import TOOL_PRICES, Run
from tuirl.formatting import format_quantity
from tuirl.games.dungeon.controllers.coop import history, remarks
from tuirl.games.dungeon.controllers.coop.play import PRACTICE_RUN_COUNT, TOOL_KEYS, CoopController
from tuirl.games.dungeon.controllers.coop.scene import CoopScene, RoomModel
from tuirl.games.dungeon.controllers.coop.tips import get_tip
from tuirl.games.dungeon.controllers.coop.watch import CoopWatchController
from tuirl.games.dungeon.views.art import SIGN_SPRITES
from tuirl.games.dungeon.views.coop.map import COMPANION_GLYPH
from tuirl.games.dungeon.views.coop.story import describe_step
from tuirl.learners.dungeon.coop.model import WEIGHT, Model
from tuirl.learners.dungeon.coop.team import Team
from tuirl.ui.screens.game.agent_panel import (
    RankedSection,
    fit_sections,
    render_labeled_value,
    render_section_heading,
)
from tuirl.ui.widgets.text import Renderable, justify_line, measure_wrapped_height

TWIST_MARKS = {
    "possible": ("?", "$text-muted"),
    "suspected": ("maybe", "bold $text-warning"),
    "proven": ("YES", "bold $text-error"),
    "excluded": ("no", "$text-success"),
}
ROOM_DESCRIPTIONS = {
    "coins": "coins, there once",
    "hoard": "a hoard; looting halves it",
    "trap": "a trap, every time",
    "empty": "nothing here",
    "key": "opens the vault in this life",
    "vault": "the vault; it needs the key",
}
TOOL_DESCRIPTIONS = {
    "lens": "see what the next omens hide",
    "rope": "undo a door, and its trap",
    "life": "one more, next floor",
}
TERM_LABELS = {
    "next room": "My next room",
    "later rooms": "My later rooms",
    "vault": "The vault",
    "partner": "Your rooms",
}
MAX_HABIT_COUNT, MAX_MEANING_COUNT, MIN_STEP_COUNT = 3, 4, 3


def render_play_panel(controller: CoopController, size: Size) -> Content:
    """Return the sections for the run's phase, followed by as many recent steps as fit."""
    run, width = controller.run, size.width
    sections = [(0, _render_purse(run, width)), *_list_sections(controller, width)]
    spare_height = size.height - measure_wrapped_height(fit_sections(size, sections), width)
    return fit_sections(size, [*sections, (8, _render_steps(controller, width, spare_height - 2))])


def _list_sections(controller: CoopController, width: int) -> list[RankedSection]:
    scene, team, run = controller.build_scene(), controller.team, controller.run
    habits, meanings = _render_habits(team.model, width), _render_sign_meanings(controller, width)
    if run.is_over:
        return [
            (1, _render_achievements(controller, width)),
            (2, _render_experience(controller, width)),
            (3, habits),
            (4, meanings),
            (1, [Content.styled(controller.format_share_text(), "$text-muted")]),
        ]
    if run.is_floor_over:
        twist = f"On this floor, {remarks.describe_twist(run.floor)} (!)."
        return [
            (2, [f"{twist} The next has its own twist."]),
            (1, _render_shop(run, width)),
            (4, habits),
            (5, meanings),
        ]
    tip = get_tip(scene, controller.agent_name) if controller.is_first_run else ""
    return [
        (1, _render_doors(scene, width)),
        (1, _render_intent(team, scene, controller.agent_name, width)),
        (1 if controller.should_show_values else 5, _render_terms(scene, width)),
        (3, _render_twist_table(scene, width)),
        (2, [Content.styled(tip, "$text-warning")] if tip else []),
        (6, habits if remarks.list_habits(team.model) else []),
        (7, meanings),
    ]


def render_watch_panel(controller: CoopWatchController, size: Size) -> Content:
    scene, team, width = controller.build_scene(), controller.team, size.width
    return fit_sections(
        size,
        [
            (0, _render_purse(team.run, width)),
            (1, _render_intent(team, scene, controller.agent_name, width)),
            (2, _render_terms(scene, width) if controller.should_show_values else []),
            (4, _render_twist_table(scene, width)),
        ],
    )


def _render_purse(run: Run, width: int) -> list[Renderable]:
    amount = Content.assemble((f"{run.gold:,}", "bold"), (f" of {run.tier.goal:,}", "$text-muted"))
    bar_width = max(0, width - len("Gold 0,000 of 0,000") - 2)
    filled_width = max(0, min(bar_width, bar_width * run.gold // run.tier.goal))
    bar = Content.assemble(
        "Gold ",
        ("━" * filled_width, "$text-warning"),
        ("┄" * (bar_width - filled_width), "$text-muted"),
    )
    return [justify_line(bar, amount, width)]


def _render_signs(room: RoomModel) -> Content:
    styles = {"glint": "bold $text-warning", "claws": "bold $text-error"}
    return Content(" ").join(
        Content.styled(f"{SIGN_SPRITES[sign].glyphs[0]}{sign}", styles.get(sign, ""))
        for sign in room.signs
    )


def _render_doors(scene: CoopScene, width: int) -> list[Renderable]:
    rows: list[Renderable] = []
    for arrow, room_index in zip("←→", scene.door_rooms, strict=True):
        room = scene.rooms[room_index]
        is_unopened = room.kind == "unopened"
        title = _render_signs(room) if is_unopened else Content(room.kind)
        is_shared = room_index == scene.companion_route[0]
        gold = Content.assemble(
            (f"{COMPANION_GLYPH} " * is_shared, "bold $text-primary"),
            ("" if room.kind in ("key", "empty") else remarks.format_room_gold(room), "bold"),
        )
        rows.append(
            justify_line(Content.styled(f"{arrow} ", "bold $text-accent") + title, gold, width)
        )
        detail = f"I sense {room.senses}" if is_unopened else ROOM_DESCRIPTIONS[room.kind]
        if is_shared and not is_unopened:
            detail = "I go there too: it counts once"
        rows.append(Content.styled(f"  {detail}", "$text-muted").truncate(width, ellipsis=True))
    return rows


def _render_intent(team: Team, scene: CoopScene, name: str, width: int) -> list[Renderable]:
    door = scene.intent ^ scene.is_ordered
    action = f" {'is sent' if scene.is_ordered else 'goes'} {remarks.DOOR_NAMES[door]} {'⇙⇘'[door]}"
    title = Content(f"{COMPANION_GLYPH} {name}").truncate(
        max(1, width - len(action)), ellipsis=True
    )
    reason = Content(f"“{remarks.describe_reason(team, scene)}”")
    # Pad to a constant height so that later sections do not move between steps.
    padding = "\n" * ((3 if width < 44 else 2) - measure_wrapped_height(reason, width))
    return [(title + action).stylize("bold $text-primary"), reason + padding]


def _render_terms(scene: CoopScene, width: int) -> list[Renderable]:
    assert scene.explanation
    door_name, other_name = (remarks.DOOR_NAMES[scene.intent ^ offset] for offset in (0, 1))
    return [
        render_section_heading(f"Gold: {door_name} minus {other_name}", width),
        *(
            render_labeled_value(TERM_LABELS[source], f"{gold:+z,.0f}", width)
            for source, gold in scene.explanation.terms.items()
        ),
    ]


def _render_twist_table(scene: CoopScene, width: int) -> list[Renderable]:
    column_width = max(6, (width - 8) // len(STAINS))
    labels = (f"{SIGN_SPRITES[stain].glyphs[0]}{stain}".rjust(column_width) for stain in STAINS)
    rows = [Content.assemble(("Twist? ", "bold"), ("".join(labels), "$text-muted"))]
    for omen in OMENS.values():
        marks = (TWIST_MARKS[scene.twist_statuses[omen, stain]] for stain in STAINS)
        rows.append(
            Content.assemble(
                f"{SIGN_SPRITES[omen].glyphs[0]}{omen} ",
                *((mark.rjust(column_width), style) for mark, style in marks),
            )
        )
    return [row.truncate(width) for row in rows]


def _render_steps(controller: CoopController, width: int, max_count: int) -> list[Renderable]:
    """Return up to `max_count` of this floor's steps, newest first."""
    step_count = min(max_count, controller.run.party["turn"])
    if step_count < min(MIN_STEP_COUNT, controller.run.party["turn"]) or step_count <= 0:
        return []
    steps = reversed(controller.step_results[-step_count:])
    rows = (describe_step(controller, step).truncate(width, ellipsis=True) for step in steps)
    return [render_section_heading("Latest doors", width), *rows]


def _render_shop(run: Run, width: int) -> list[Renderable]:
    rows: list[Renderable] = [render_section_heading("The pedlar sells", width)]
    for key, (tool, price) in zip(TOOL_KEYS, TOOL_PRICES.items(), strict=True):
        count_label = f" (you have {run.tools[tool]})" * bool(run.tools[tool])
        label = Content.assemble((key, "bold $text-accent"), f" {tool}{count_label}")
        row = justify_line(label, f"{price} gold", width)
        rows.append(row if run.can_buy(tool) else row.stylize("dim"))
        rows.append(Content.styled(f"  {TOOL_DESCRIPTIONS[tool]}", "$text-muted"))
    return rows


def _render_achievements(controller: CoopController, width: int) -> list[Renderable]:
    run, best_gold, rows = controller.run, controller.previous_best_gold, list[Renderable]()
    if (
        open_tier := history.get_highest_open_tier(controller.store)
    ) > controller.previous_open_tier:
        rows.append(Content.styled(f"★ Tier {open_tier} is open.", "bold $text-success"))
    if best_gold is not None and run.gold > best_gold and not controller.is_repeat:
        rows.append(Content.styled("★ Your best run at this tier!", "bold $text-success"))
    elif best_gold is not None:
        rows.append(render_labeled_value("Your best at this tier", f"{best_gold:,.0f}", width))
    player_gold = sum(step.player_gold for step in controller.step_results)
    companion_gold = sum(step.companion_gold for step in controller.step_results)
    rows.append(render_labeled_value("You found", f"{player_gold:,}", width))
    rows.append(
        render_labeled_value(f"{controller.agent_name} found", f"{companion_gold:,}", width)
    )
    if spent_gold := player_gold + companion_gold - run.gold:
        rows.append(render_labeled_value("Spent on tools", f"{spent_gold:,}", width))
    return rows


def _render_experience(controller: CoopController, width: int) -> list[Renderable]:
    pair_counts = controller.learner.model.pair_scores[..., WEIGHT]
    message = (
        f"I have met {(pair_counts > 0).mean():.0%} of the sounds and smells that go together."
    )
    if controller.practice_gold:
        previous_gold, gold = controller.practice_gold
        message += f" Practice took my test runs from {previous_gold:,.0f} gold to {gold:,.0f}."
    elif controller.has_practised:
        message = "Practising…"
    elif controller.can_practise:
        message += f" Press r, and I practise for {PRACTICE_RUN_COUNT} runs."
    elif controller.has_plateaued:
        message += " More training adds little now."
    title = f"After {format_quantity(controller.agent.episodes, 'run')}"
    return [render_section_heading(title, width), f"“{message}”"]


def _render_habits(model: Model, width: int) -> list[Renderable]:
    habits = remarks.list_habits(model)[:MAX_HABIT_COUNT] or ["No habit of yours is clear yet."]
    return [render_section_heading("What I know of you", width), *habits]


def _render_sign_meanings(controller: CoopController, width: int) -> list[Renderable]:
    rows = [
        render_labeled_value(name, "leans to gold" if score > 0 else "leans to traps", width)
        for name, score in remarks.list_sign_meanings(controller.learner)[:MAX_MEANING_COUNT]
    ]
    return [render_section_heading("Signs we have often met", width), *rows] if rows else []
