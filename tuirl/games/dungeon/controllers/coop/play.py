"""The controller of a co-op run.

During a run the companion learns in a copy of its model. The saved agent learns from the finished
log, so a run can be closed and replayed at any point.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, cast

from tuirl.environments.dungeon.coop.environment import CoopDungeon, create_seeded_dungeon
from tuirl.environments.dungeon.coop.floor import GATE, MAX_DEPTH
from tuirl.environments.dungeon.coop.partner import PlanningPartner
from tuirl.environments.dungeon.coop.run import FLOOR_COUNT, TIERS, TOOL_PRICES, Run
from tuirl.gameplay.commands import (
    NIGHT_KEY,
    Command,
    MenuOption,
    MenuRequest,
    OpenRequest,
    Request,
    ShareRequest,
)
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.plugin import load_plugin
from tuirl.gameplay.profile.store import GameLog
from tuirl.games.dungeon.controllers import menus
from tuirl.games.dungeon.controllers.coop import history
from tuirl.games.dungeon.controllers.coop.scene import CoopScene, build_scene
from tuirl.games.dungeon.controllers.expedition import SPARKLINE_BARS
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.dungeon.coop.learner import Teammate
from tuirl.learners.dungeon.coop.team import Move, StepResult

PRACTICE_RUN_COUNT = 20
PLATEAU_RUN_COUNT = 2000
"""The run count after which training has no measurable effect, and is not offered."""
MIN_PROMISING_REPORT = 15
TOOL_KEYS = ("x", "u", "z")
"""The shop key of each tool. The lens and the rope are used with the same keys."""


class CoopController(GameController):
    name, title, game_noun = history.MODE, "Co-op", "run"
    description = "Three floors, with a companion who takes its own doors."
    view = "games.dungeon.views.coop.view:CoopView"
    is_competitive, learns_from_log, learns_after_game = False, True, True

    @property
    def environment(self) -> CoopDungeon:
        return cast(CoopDungeon, self.session.environment)

    @property
    def learner(self) -> Teammate:
        return cast(Teammate, self.agent.learner)

    @property
    def run(self) -> Run:
        return self.team.run

    @property
    def tier(self) -> int:
        return int(self.log.setup["tier"])

    def get_default_setup(self) -> dict[str, Any]:
        """Return a random seed at the highest open tier, or the world's seed at tier 1."""
        if self.environment.seed is not None:
            return {"seed": self.environment.seed, "tier": 1}
        seed = int(self.rng.integers(menus.RANDOM_SEED_COUNT))
        return {"seed": seed, "tier": history.get_highest_open_tier(self.store)}

    def reset(self) -> None:
        run = Run(self.log.setup["seed"], self.tier)
        self.team = self.learner.create_team(run, self.learner.human_model.copy())
        self.is_ordered = False
        """Whether the next step sends the companion through the door that it did not choose."""
        self.last_step: StepResult | None = None
        self.banked_gold: int | None = None
        """The gold from banking, until the next move."""
        self.banked_life_count = 0
        """The number of lives that the latest banking played, rather than forfeited."""
        self.life_gold: list[list[int]] = [[] for _ in range(FLOOR_COUNT)]
        """By floor and life, the gold found."""
        self.step_results: list[StepResult] = []
        self.practice_gold: tuple[float, float] | None = None
        """The companion's evaluation before and after it practised."""
        self.has_practised = False
        earlier_logs = self.store.list_games(mode=self.name, finished=True)
        self.is_first_run = all(log.abandoned for log in earlier_logs)
        self.is_repeat = any(log.setup["seed"] == run.seed for log in earlier_logs)
        self.previous_open_tier = history.get_highest_open_tier(self.store)
        self.previous_best_gold = history.get_best_gold(self.store).get(self.tier)

    def apply_move(self, move: Move) -> None:
        party, previous_gold = self.run.party, self.run.gold
        life_gold, was_at_gate = self.life_gold[party["floor_index"]], party["player_room"] == GATE
        self.last_step, self.is_ordered, self.banked_gold = self.team.apply_move(move), False, None
        if self.last_step:
            self.step_results.append(self.last_step)
            life_gold += [0] * int(was_at_gate)
            life_gold[-1] += self.run.gold - previous_gold
        elif move[0] == "rope":
            self.step_results.pop()
            life_gold[-1] += self.run.gold - previous_gold
            if party["player_room"] == GATE:
                life_gold.pop()

    def advance_game(self) -> None:
        self._scene = build_scene(self.team, is_ordered=self.is_ordered)
        if self.run.is_over and not self.log.finished:
            scores = {history.get_best_score_name(self.tier): self.run.gold}
            result = 1 if self.run.is_won else -1
            self.finish_game(result, self.run.gold, {} if self.is_repeat else scores)
            self._learn_backlog()

    def handle_resignation(self) -> None:
        self._learn_backlog()

    def _learn_backlog(self) -> None:
        plugin = load_plugin(self.environment.type_name)
        self.submit_learning(partial(plugin.learn_backlog, self.session.player, self.agent))

    def learn_from_log(self, log: GameLog, start_index: int) -> None:
        """Train the agent on the whole of `log` if it is finished. Nothing is learned earlier."""
        if log.finished:
            self.learner.learn_from_run(Run(log.setup["seed"], log.setup["tier"]), log.moves)

    def build_scene(self) -> CoopScene:
        return self._scene

    def open_door(self, door: int) -> None:
        if not (self.run.is_floor_over or self.error_message):
            self.play_move(["step", door, self._scene.intent ^ self.is_ordered, self.is_ordered])

    def toggle_order(self) -> None:
        """Set or cancel an order. It is spent only by the next step."""
        if self.run.party["orders"] and not self.run.is_floor_over:
            self.is_ordered = not self.is_ordered
            self.advance_game()

    def handle_direction(self, direction: str) -> Request:
        if direction in ("left", "right"):
            self.open_door(int(direction == "right"))
        elif direction == "up":
            self.toggle_order()
        return None

    @property
    def can_bank(self) -> bool:
        """Whether a life is about to start, on a floor where a whole route is known."""
        party = self.run.party
        is_at_gate = party["player_room"] == GATE and party["turn"] >= MAX_DEPTH
        return bool(is_at_gate) and not self.run.is_floor_over

    @property
    def has_plateaued(self) -> bool:
        return self.agent.episodes >= PLATEAU_RUN_COUNT

    @property
    def can_practise(self) -> bool:
        """Whether the companion has not practised after this run, and would keep a gain."""
        return bool(self.session.save_lock) and not (self.has_practised or self.has_plateaued)

    @property
    def has_promising_room(self) -> bool:
        """Whether an omen or a report suggests gold in any unopened room."""
        return any(
            room.kind == "unopened" and ("glint" in room.signs or room.gold >= MIN_PROMISING_REPORT)
            for room in self._scene.rooms
        )

    def bank_lives(self) -> None:
        """Play the floor's remaining lives, with the player on the best route of known rooms.

        Lives that are expected to lose gold are forfeited instead.
        """
        run, plan, planner = self.run, self.team.plan, PlanningPartner.create()
        previous_gold, previous_turn = run.gold, int(run.party["turn"])
        with self.store.batch_writes():
            while not run.is_floor_over:
                intent = self.team.choose_door()
                planner.estimate_rooms(run.floor.omens, run.shared_map, plan.reports)
                companion_door = intent ^ self.is_ordered
                door, expected_gold = planner.plan_route(
                    run.shared_map, plan.routes[companion_door], True
                )
                if expected_gold <= 0 and run.party["player_room"] == GATE:
                    self.record_move(["forfeit"])
                else:
                    self.record_move(["step", door, companion_door, self.is_ordered])
        self.banked_gold = run.gold - previous_gold
        self.banked_life_count = (int(run.party["turn"]) - previous_turn) // MAX_DEPTH
        self.advance_game()

    def format_share_text(self) -> str:
        """Return a one-line result with a bar per life, which discloses no door or twist."""
        run, max_height = self.run, len(SPARKLINE_BARS) - 1
        full_bar_gold = run.tier.goal / 4
        bars = " ".join(
            "".join(
                SPARKLINE_BARS[max(0, min(max_height, int(gold / full_bar_gold * max_height)))]
                for gold in life_gold
            )
            for life_gold in self.life_gold
        )
        world = create_seeded_dungeon(run.seed)
        notes = f", tier {self.tier}" * (self.tier > 1) + ", a repeat" * self.is_repeat
        return (
            f"tuirl {world.title} {bars} {'won' if run.is_won else 'lost'} with {run.gold:,} gold"
            f"{notes} (tuirl play {world.name})"
        )

    def get_commands(self) -> Iterator[Command]:
        if self.log.finished:
            yield from self._get_ending_commands()
        elif self.run.is_floor_over:
            yield from self._get_shop_commands()
        elif not self.error_message:
            yield from self._get_floor_commands()
        for command in super().get_commands():
            if not (command.keys == NIGHT_KEY and self.has_plateaued):
                yield command
        open_menu = partial(MenuRequest, "Dungeons", self._list_menu_options)
        label = "more" * (self.log.finished or not self.log.moves)
        yield Command("m", label, open_menu, "another tier, today's run, a race or the tutorial")

    def _get_floor_commands(self) -> Iterator[Command]:
        run = self.run
        yield Command(
            "1", "door", partial(self.open_door, 0), "open a door (or 1, 2, a click)", "←→"
        )
        yield Command("2", "", partial(self.open_door, 1))
        if run.party["orders"]:
            label = "cancel order" if self.is_ordered else "order"
            help_text = "send your companion through its other door, or cancel that"
            yield Command("up", label, self.toggle_order, help_text, "↑")
        if run.tools["lens"] and run.list_testable_rooms():
            help_text = "see what the omens hide, on your doors and your companion's"
            yield Command("x", "lens", partial(self.play_move, ["lens"]), help_text)
        if run.can_undo:
            help_text = "undo the last door, and keep what you saw"
            yield Command("u", "rope", partial(self.play_move, ["rope"]), help_text)
        if self.can_bank:
            help_text = "auto-play this floor's remaining lives on your best known route"
            yield Command("b", "bank", self.bank_lives, help_text, allows_repeat=False)

    def _get_shop_commands(self) -> Iterator[Command]:
        descend = partial(self.play_move, ["descend"])
        yield Command("enter,space", "next floor", descend, allows_repeat=False)
        # Not digits: a digit pressed once too often for a door must not buy anything.
        for key, tool in zip(TOOL_KEYS, TOOL_PRICES, strict=True):
            if self.run.can_buy(tool):
                buy_tool = partial(self.play_move, ["buy", tool])
                yield Command(key, f"buy {tool}", buy_tool, allows_repeat=False)

    def _get_ending_commands(self) -> Iterator[Command]:
        if self.environment.seed is not None:
            open_new_run = partial(OpenRequest, CoopDungeon(), self.name)
            yield Command("enter,n", "next run", open_new_run, allows_repeat=False)
        share = partial(ShareRequest, self.format_share_text())
        yield Command("y", "share", share, "copy a line to paste")
        if self.can_practise:
            help_text = f"your companion plays {PRACTICE_RUN_COUNT} runs with a scripted partner"
            yield Command("r", "practise", self._submit_practice, help_text)

    def _list_menu_options(self) -> list[MenuOption]:
        tier_options = [
            MenuOption(
                f"Co-op, tier {tier}",
                f"{TIERS[tier].goal:,} gold wins",
                partial(OpenRequest, CoopDungeon(), self.name, setup={"tier": tier}),
            )
            for tier in range(history.get_highest_open_tier(self.store), 0, -1)
        ]
        return [*tier_options, *menus.list_dungeon_options(self, includes_coop=False)]

    def _submit_practice(self) -> None:
        def practise() -> tuple[float, float]:
            previous_gold = self.agent.get_or_compute_summary().score
            self.learner.run(NO_LIMIT, PRACTICE_RUN_COUNT)
            return previous_gold, self.agent.get_or_compute_summary().score

        self.has_practised = True
        self.submit_learning(practise, partial(setattr, self, "practice_gold"))
