"""The dungeon game plugin. One agent plays all co-op runs, and another all races."""

from collections.abc import Sequence

from tuirl.environments.base import Environment, resolve_environment
from tuirl.environments.dungeon.coop.environment import CoopDungeon, create_daily_dungeon
from tuirl.environments.dungeon.coop.run import TIERS
from tuirl.environments.dungeon.dungeon import AnyDungeon, Dungeon
from tuirl.environments.dungeon.generator import SIZES, generate_daily_dungeon
from tuirl.environments.dungeon.signs import generate_signs
from tuirl.evaluation.base import compare_evaluations
from tuirl.evaluation.first_visit import FirstVisitEvaluator
from tuirl.evaluation.team_gold import TeamGoldEvaluator
from tuirl.formatting import format_quantity
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.plugin import GamePlugin, HomeRow, MenuAction, load_plugin
from tuirl.gameplay.preview import Preview, describe_log, replay_race
from tuirl.gameplay.profile.player import AgentInfo, PlayerProfile
from tuirl.gameplay.profile.store import GameLog, PlayerStore
from tuirl.gameplay.race import HUMAN
from tuirl.games.dungeon.controllers import menus
from tuirl.games.dungeon.controllers.coop import history
from tuirl.games.dungeon.controllers.coop.play import CoopController
from tuirl.games.dungeon.controllers.coop.preview import build_run_preview
from tuirl.games.dungeon.controllers.coop.watch import CoopWatchController
from tuirl.games.dungeon.controllers.expedition import ExpeditionController, GuidedController
from tuirl.games.dungeon.controllers.floor_plan import DungeonMap
from tuirl.games.dungeon.controllers.view_models import build_human_view_model
from tuirl.games.dungeon.controllers.watch import DungeonWatchController

PREVIEW_RENDERER = "games.dungeon.views.preview:render_preview"
GENERATED_WORLDS = "dungeon:*"
EXPEDITION_MODES = (ExpeditionController.name, GuidedController.name)


def _list_latest_logs(store: PlayerStore, **filters: object) -> list[GameLog]:
    """Return the latest log of each expedition mode that matches `filters`, newest first."""
    logs = [log for mode in EXPEDITION_MODES for log in store.list_games(1, mode=mode, **filters)]
    return sorted(logs, key=lambda log: -log.updated)


def _count_expeditions(store: PlayerStore, **filters: object) -> int:
    return sum(
        store.count_games(world_glob=GENERATED_WORLDS, mode=mode, finished=True, **filters)
        for mode in EXPEDITION_MODES
    )


def _create_continue_action(label: str, log: GameLog) -> MenuAction:
    environment = resolve_environment(log.world)
    request = OpenRequest(environment, log.mode, setup=log.setup)
    return MenuAction(label, request, f"{environment.title}, as you left it.")


def _build_expedition_preview(store: PlayerStore, dungeon: Dungeon, caption: str) -> Preview:
    """Return the human's latest room in `dungeon`. `caption` applies if there is no log."""
    log = next(iter(_list_latest_logs(store, world=dungeon.name)), None)
    runner = replay_race(dungeon, log)[HUMAN]
    steps = [step for episode in runner.episodes for step in episode]
    model = build_human_view_model(
        DungeonMap.from_transitions(dungeon, steps),
        runner.start_state if runner.is_terminated else runner.state,
        generate_signs(dungeon),
    )
    return Preview(PREVIEW_RENDERER, model, describe_log(log, "expedition") if log else caption)


class BaseDungeonPlugin[E: Environment](GamePlugin[E]):
    """The rival name, home row and morning report that co-op and races share."""

    default_rival_name = "Moss"

    def build_home_row(self, player: PlayerProfile, environment_name: str) -> HomeRow:
        store, name = player.store, self.get_rival_name(player)
        run_logs = store.list_games(1, mode=history.MODE)
        logs = _list_latest_logs(store, world_glob=GENERATED_WORLDS)
        daily_dungeon = create_daily_dungeon()
        detail = f"Three floors with {name}. Each of you sees what the other cannot."
        run_action = MenuAction("Co-op", OpenRequest(CoopDungeon(), "play"), detail)
        if run_logs and not run_logs[0].finished:
            run_action = _create_continue_action("Continue run", run_logs[0])
        daily_count = store.count_games(world=daily_dungeon.name, finished=True, abandoned=False)
        daily_action = MenuAction(
            f"Today's run{' ✓' * bool(daily_count)}",
            OpenRequest(daily_dungeon, "play"),
            "The same for everyone. It ends in a line to paste to a friend.",
        )
        detail = f"A {menus.select_dungeon_size(store)} dungeon: find more gold than {name}."
        race_action = MenuAction("Race", OpenRequest("dungeon:any", "race"), detail)
        if logs and not logs[0].finished:
            race_action = _create_continue_action("Continue", logs[0])
        actions = [run_action, daily_action, race_action]
        detail = "The tutorial: 100 coins now, or something later?"
        tutorial_action = MenuAction("Two doors", OpenRequest(environment_name, "play"), detail)
        has_played = (
            run_logs
            or logs
            or any(store.list_games(1, world=environment_name, finished=True))
            or store.get_best_scores(environment_name)
        )
        actions.insert(len(actions) if has_played else 0, tutorial_action)
        if best_gold := history.get_best_gold(store):
            run_count = store.count_games(mode=history.MODE, finished=True, abandoned=False)
            progress = f"{name} · {format_quantity(run_count, 'run')}"
            progress += f", won {store.count_games(mode=history.MODE, result=1)}"
            return HomeRow(f"{progress} · best {max(best_gold.values()):,.0f}", actions)
        if not (finished_count := _count_expeditions(store)):
            return HomeRow(f"{name} cannot read the signs yet" * (not has_played), actions)
        win_count = _count_expeditions(store, result=1)
        progress = f"{name} · {format_quantity(finished_count, 'expedition')}, won {win_count}"
        best_scores = store.get_best_scores()
        fractions = [
            best_scores[key] for key in map(menus.get_first_visit_key, SIZES) if key in best_scores
        ]
        return HomeRow(progress + (f" · best {max(fractions):.0%}" if fractions else ""), actions)

    def build_agent_preview(self, player: PlayerProfile, info: AgentInfo) -> Preview:
        environment = player.repository.load(info.entry.name).world
        return load_plugin(environment.type_name).build_preview(player, environment, OpenRequest())

    def describe_training_result(self, player: PlayerProfile, info: AgentInfo) -> str:
        run = info.header.run
        if not (run and run.before and run.after):
            return super().describe_training_result(player, info)
        before, after = run.before, run.after
        if after.solved:
            verb = "already knew" if before.solved else "now knows"
            return f"{info.name} {verb} the best route through this dungeon."
        if info.header.metric_name == TeamGoldEvaluator.metric_name:
            previous_score = f"{before.score:,.0f}"
            result = f"With a scripted partner {info.name} finds {after.score:,.0f} gold a run"
        elif info.header.metric_name == FirstVisitEvaluator.metric_name:
            previous_score = f"{before.score:.0%}"
            result = (
                f"In a new dungeon {info.name} finds {after.score:.0%} of the best route's gold"
            )
        else:
            return super().describe_training_result(player, info)
        comparisons = {
            1: f"up from {previous_score}",
            0: "which is no measurable change",
            -1: f"down from {previous_score}",
            None: f"against {previous_score} before",
        }
        return f"{result}, {comparisons[compare_evaluations(before, after)]}."


class CoopPlugin(BaseDungeonPlugin[CoopDungeon]):
    controller_classes = (CoopController, CoopWatchController)

    def get_agent_environment(self, environment: CoopDungeon) -> Environment:
        return CoopDungeon()

    def build_preview(
        self, player: PlayerProfile, environment: CoopDungeon, request: OpenRequest
    ) -> Preview:
        info = self.find_rival(player, environment)
        agent = player.repository.load(info.entry.name) if info else None
        return build_run_preview(player.store, environment, agent)

    def describe_rival(self, player: PlayerProfile, environment: CoopDungeon) -> str:
        info = self.find_rival(player, environment)
        name = info.name if info else self.get_rival_name(player)
        if not (info and info.header.episodes):
            return f"Your companion {name} has yet to learn the signs."
        run_count_text = format_quantity(info.header.episodes, "run")
        return f"Your companion {name} has learned from {run_count_text}."

    def describe_next_goal(
        self, player: PlayerProfile, environment: CoopDungeon, request: OpenRequest
    ) -> str:
        tier = request.setup.get("tier") or (
            history.get_highest_open_tier(player.store) if environment.seed is None else 1
        )
        return f"pay the tier {tier} toll of {TIERS[tier].goal:,} gold"


class ExpeditionPlugin[E: Environment](BaseDungeonPlugin[E]):
    """Base class of the plugins whose games are expeditions."""

    controller_classes = (ExpeditionController, DungeonWatchController)

    def select_controller_class(self, environment: E, mode: str) -> type[GameController]:
        """Also open a stored guided expedition in a generated dungeon, which no menu offers."""
        if mode == GuidedController.name:
            return GuidedController
        return super().select_controller_class(environment, mode)


class DungeonPlugin(ExpeditionPlugin[Dungeon]):
    """One dungeon: the tutorial, or a generated one, which has a `size`."""

    def get_controller_classes(self, environment: Dungeon) -> Sequence[type[GameController]]:
        if environment.size:
            return self.controller_classes
        return GuidedController, *self.controller_classes

    def get_agent_environment(self, environment: Dungeon) -> Environment:
        return AnyDungeon() if environment.size in SIZES else environment

    def is_tutorial(self, environment_name: str) -> bool:
        environment = resolve_environment(environment_name)
        return isinstance(environment, Dungeon) and not environment.size

    def build_preview(
        self, player: PlayerProfile, environment: Dungeon, request: OpenRequest
    ) -> Preview:
        return _build_expedition_preview(player.store, environment, "the entrance")

    def describe_rival(self, player: PlayerProfile, environment: Dungeon) -> str:
        if environment.size or self.find_rival(player, environment):
            return super().describe_rival(player, environment)
        return f"Your companion {self.get_rival_name(player)} knows only the rules."

    def describe_next_goal(
        self, player: PlayerProfile, environment: Dungeon, request: OpenRequest
    ) -> str:
        if not environment.size:
            return "find the route with the most gold"
        return f"find more gold than {self.get_rival_name(player)}"


class AnyDungeonPlugin(ExpeditionPlugin[AnyDungeon]):
    """Races in a new generated dungeon each time."""

    def build_preview(
        self, player: PlayerProfile, environment: AnyDungeon, request: OpenRequest
    ) -> Preview:
        if logs := _list_latest_logs(player.store, world_glob=GENERATED_WORLDS):
            dungeon = resolve_environment(logs[0].world)
            return load_plugin(dungeon.type_name).build_preview(player, dungeon, request)
        caption = "the entrance of today's dungeon"
        return _build_expedition_preview(player.store, generate_daily_dungeon(), caption)

    def describe_next_goal(
        self, player: PlayerProfile, environment: AnyDungeon, request: OpenRequest
    ) -> str:
        size = menus.select_dungeon_size(player.store)
        best = player.store.get_best_scores().get(menus.get_first_visit_key(size), 0)
        target = max(best, menus.PROMOTION_THRESHOLD)
        return f"take over {target:.0%} of the best gold in a new {size} dungeon"
