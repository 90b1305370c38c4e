"""The view of a race under fog."""

from collections.abc import Sequence

from textual.content import Content
from textual.geometry import Size

from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.runner import GRIP, HEAT_COUNT
from tuirl.environments.maze.maze import ARROWS, DIRECTIONS
from tuirl.formatting import format_quantity
from tuirl.games.maze.controllers import levels
from tuirl.games.maze.controllers.fog.race import MISTAKE_SECONDS, FogRaceController, RaceAnalysis
from tuirl.games.maze.views.fog import base
from tuirl.games.maze.views.fog.tiles import APPEARANCES
from tuirl.games.maze.views.race import OUTCOME_LABELS, render_table_row
from tuirl.games.maze.views.status_text import HUMAN_STYLE, MUTED_STYLE, RIVAL_STYLE, highlight_keys
from tuirl.learners.maze.descriptions import describe_fog, get_generic_name
from tuirl.learners.maze.model import GroundModel
from tuirl.learners.maze.pathfinder import STUDY_MAZE_COUNT
from tuirl.ui.screens.game.agent_panel import fit_sections, render_section_heading
from tuirl.ui.widgets.text import Renderable, join_lines

KNOWLEDGE_LEVELS = {30: "knows it well", 6: "is getting to know it", 1: "has barely tried it"}
"""By the minimum number of entries."""


def describe_knowledge(model: GroundModel, ground: int) -> str:
    entry_count = model.effect_counts[ground].sum()
    # The rival avoids such a ground, so its entry count stays low.
    if entry_count and entry_count == model.effect_counts[ground, g.TO_START]:
        return "expects to be sent back"
    texts = (text for minimum, text in KNOWLEDGE_LEVELS.items() if entry_count >= minimum)
    return next(texts, "takes it for floor")


class FogRaceView(base.FogView[FogRaceController]):
    def get_heading(self) -> tuple[Renderable, Renderable]:
        controller = self.controller
        title = f"{controller.environment.title} · you v {controller.agent_name}"
        star_count = controller.star_counts[controller.level - 1]
        stars = "" if controller.environment.daily_seed else levels.format_stars(star_count)
        return title, f"{controller.tally} {stars}".rstrip()

    def render_prompt(self) -> Renderable:
        controller, moves = self.controller, self.controller.human.moves
        if controller.log.finished:
            return self._render_result()
        if controller.is_between_heats:
            return join_lines(
                Content.styled(self._describe_lead(), "bold"),
                highlight_keys("You both keep your maps. `⏎` next heat"),
            )
        if controller.is_grip_armed:
            return join_lines(
                Content.styled("◆ Your next step cannot slip.", HUMAN_STYLE),
                highlight_keys("`←↑↓→` step · `space` keep the grip"),
            )
        if (action := controller.hinted_action) is not None:
            direction = action % GRIP
            move = "grip, then " * (action >= GRIP) + f"{ARROWS[direction]} {DIRECTIONS[direction]}"
            return join_lines(highlight_keys(f"On your map: `{move}`."), "This race earns no star.")
        if not moves:
            return self._render_instructions()
        if controller.human.runner.grounds[controller.human.cell] == g.ICE:
            has_grip = controller.human.grip_count
            status = highlight_keys(
                "On ice. `space` spends a grip" if has_grip else "On ice, no grips"
            )
        elif controller.rival.is_heat_over:
            status = Content.styled(f"{controller.agent_name} has finished", MUTED_STYLE)
        elif controller.rival.moves:
            status = base.render_move(controller.agent_name, controller.rival.moves[-1])
        else:
            status = Content.styled(f"{controller.agent_name} is waiting", MUTED_STYLE)
        return join_lines(base.render_move("You", moves[-1]), status)

    def render_agent_panel(self, size: Size) -> Renderable:
        controller, width = self.controller, size.width
        grounds = base.list_special_grounds(controller.course.grounds)
        model = controller.commentary.model
        if controller.is_learning_finished:
            model = controller.learner.model
        remark = (
            self._describe_learning()
            if controller.log.finished
            else base.render_remark(controller.commentary)
        )
        rules = [render_section_heading("Ground", width), *base.render_rules(grounds)]
        knowledge: list[Renderable] = [render_section_heading("What it has learned", width)]
        sections: list[Sequence[Renderable]]
        if controller.should_show_values:
            knowledge += base.render_counts(model, grounds, width)
            fog_lines = [f"{sentence}." for sentence in describe_fog(model, grounds)[:3]]
            sections = [knowledge, fog_lines, [remark], rules]
        else:
            for ground in grounds:
                knowledge.append(
                    base.render_ground_name(ground) + describe_knowledge(model, ground)
                )
            review = controller.analysis and self._render_review(controller.analysis, width)
            sections = [[remark], review or [], rules, knowledge]
        if self._is_shareable:
            sections.insert(0, [Content.styled(controller.format_share_text(), HUMAN_STYLE)])
        sections = [self._render_standings(width), *sections, *self._render_stars(width)]
        return fit_sections(size, enumerate(sections))

    @property
    def _is_shareable(self) -> bool:
        log = self.controller.log
        return bool(self.controller.environment.daily_seed and log.finished and not log.abandoned)

    def _render_instructions(self) -> Renderable:
        controller = self.controller
        if len(controller.human.heats) > 1:
            route_text = "`r` retraces your" if controller.list_retrace_actions() else "Trust your"
            return join_lines(
                "The same maze, and fresh luck.",
                highlight_keys(f"{route_text} route, or try the fog."),
            )
        ground = g.NEW_GROUND_BY_LEVEL[controller.level]
        appearance = APPEARANCES[ground]
        if controller.head_start:
            second_line = f"{controller.agent_name} gives you {controller.head_start} s a heat."
        else:
            second_line = f"{appearance.glyph} {g.GROUNDS[ground].name}: {appearance.rule_text}"
        return join_lines(highlight_keys("`←↑↓→` to the ★. Least total time wins."), second_line)

    def _describe_lead(self) -> str:
        lead, name = self.controller.lead_seconds, self.controller.agent_name
        verbs = ("win", "wins") if self.controller.log.finished else ("lead", "leads")
        if not lead:
            return "A dead heat."
        return f"You {verbs[0]} by {lead} s." if lead > 0 else f"{name} {verbs[1]} by {-lead} s."

    def _render_result(self) -> Renderable:
        controller = self.controller
        if controller.log.abandoned:
            return "You gave up."
        style = "bold $text-success" if controller.lead_seconds > 0 else "bold"
        if controller.environment.daily_seed:
            keys = "`y` share · `n` again"
        else:
            keys = "`⏎` next level · `n` again" if controller.next_level else "`⏎` a new maze"
        headline = Content.styled(self._describe_lead(), style)
        if controller.lead_seconds > 0 and not (controller.log.rated or self._is_shareable):
            headline += " Hinted: no star."
        return join_lines(headline, highlight_keys(f"{keys} · `←→` heats"))

    def _describe_learning(self) -> Content:
        controller = self.controller
        if not controller.is_learning_finished:
            text = "Let me think about that…"
        elif controller.log.result == 1:
            text = f"You beat me, so I studied {STUDY_MAZE_COUNT} more mazes like this one."
        elif grounds := controller.commentary.surprising_grounds:
            text = f"Now I know about {' and '.join(map(get_generic_name, grounds))}."
        else:
            text = f"That makes {format_quantity(controller.learner.episodes, 'maze')} behind me."
        return Content.styled(f"“{text}”", "italic")

    def _render_standings(self, width: int) -> list[Renderable]:
        controller = self.controller
        times = controller.human.heat_seconds, controller.rival_heat_seconds
        names = (
            Content.styled("you", HUMAN_STYLE),
            Content.styled(controller.agent_name, RIVAL_STYLE),
        )
        rows: list[Renderable] = [render_table_row("seconds", *names, width=width)]
        for heat in range(HEAT_COUNT):
            cells: list[Renderable] = ["·", "·"]
            if heat < len(times[0]):
                is_decided = heat < len(times[0]) - 1 or controller.is_between_heats
                pair = [seconds[heat] for seconds in times]
                cells = [
                    Content.styled(
                        str(seconds), "bold $text-success" * (is_decided and seconds < max(pair))
                    )
                    for seconds in pair
                ]
            rows.append(render_table_row(f"heat {heat + 1}", *cells, width=width))
        totals = (Content.styled(str(sum(seconds)), "bold") for seconds in times)
        rows.append(render_table_row("total", *totals, width=width))
        if not controller.log.finished:
            grips = (base.format_grips(i.grip_count) for i in (controller.human, controller.rival))
            rows.append(render_table_row("grips", *grips, width=width))
        return rows

    def _render_review(self, analysis: RaceAnalysis, width: int) -> list[Renderable]:
        """Return each total time as the optimal time plus decisions plus luck."""
        controller, heat = self.controller, self.controller.reviewed_heat
        optimal_seconds = analysis.solved.optimal_seconds
        regrets = analysis.human_regrets, analysis.rival_regrets
        regret_sums = [sum(map(sum, heats)) for heats in regrets]
        times = sum(controller.human.heat_seconds), sum(controller.rival.heat_seconds)
        rows = {
            "→ best play": [f"{optimal_seconds:.1f}"] * 2,
            "+ decisions": [f"{regret:+z.1f}" for regret in regret_sums],
            "+ luck": [
                f"{seconds - optimal_seconds - regret:+z.1f}"
                for seconds, regret in zip(times, regret_sums, strict=True)
            ],
        }
        if controller.head_start:
            rows["+ waiting"] = ["", f"+{HEAT_COUNT * controller.head_start}"]
        rows[f"✗ in heat {heat + 1}"] = [
            str(sum(regret > MISTAKE_SECONDS for regret in heats[heat])) for heats in regrets
        ]
        return [
            render_section_heading("Where the time went", width),
            *(render_table_row(label, *cells, width=width) for label, cells in rows.items()),
            Content.styled("→ the best route, ✗ a mistake", MUTED_STYLE),
        ]

    def _render_stars(self, width: int) -> list[list[Renderable]]:
        """Return the sections for this level's goals and for the stars of all levels."""
        controller = self.controller
        goals = "win a race", f"win {levels.WINS_FOR_SECOND_STAR}", "win with a flawless last heat"
        goal_lines: list[Renderable] = [
            Content.styled(f"★ {goal}", "$text-success")
            if index < controller.star_counts[controller.level - 1]
            else Content.styled(f"☆ {goal}", MUTED_STYLE)
            for index, goal in enumerate(goals)
        ]
        if recent_results := controller.tally.recent[-12:]:
            results = (Content.styled(*OUTCOME_LABELS[result]) for result in recent_results)
            goal_lines.append(Content(" ").join([Content.styled("recent", MUTED_STYLE), *results]))
        return [
            [render_section_heading("This level", width), *goal_lines]
            * (not controller.environment.daily_seed),
            base.render_levels(controller.star_counts, controller.level, width),
        ]
