"""The morning report: what training changed for the user, and which pages they have read."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import msgspec

from tuirl.errors import MissingRulesError, TuirlError
from tuirl.evaluation.refutations import format_refutation_summary
from tuirl.formatting import format_duration
from tuirl.gameplay.plugin import GamePlugin, RefutedWin, load_plugin
from tuirl.gameplay.preview import Preview, create_text_preview
from tuirl.gameplay.profile.player import AgentInfo, PlayerProfile
from tuirl.gameplay.profile.store import PlayerStore
from tuirl.gameplay.profile.worlds import get_world_title
from tuirl.night.control import read_night
from tuirl.night.state import Night, NightRun, StopReason
from tuirl.training.report import describe_stop_reason

STATE_KEY = "morning"
SUMMARY_PAGE_KEY = 0
"""The key of an agent's page without a refuted win. Other keys are game numbers, from 1."""
LEGACY_TIMESTAMP_FILE_NAME = ".reported"
"""The file in which version 0.3 stored the time of the latest run that it had reported."""


@dataclass(frozen=True)
class ReadState:
    """The pages about one agent that the user has read. The field names are stored keys."""

    run_time: float = 0.0
    """The time that identifies the run to which `pages` belongs."""
    pages: list[int] = field(default_factory=list)
    earlier_pages: list[int] = field(default_factory=list)
    """The pages of earlier runs, whose wins are not shown again."""


@dataclass
class MorningPage:
    info: AgentInfo
    run_time: float
    headline: str
    """The count of refuted wins, or "" if the user has no wins against this agent."""
    result_text: str
    stop_text: str
    win: RefutedWin | None = None
    is_read: bool = False
    has_run: bool = True
    """False if the night did not train this agent."""

    @property
    def key(self) -> int:
        return self.win.game_number if self.win else SUMMARY_PAGE_KEY

    @property
    def title(self) -> str:
        subject = f"your win of {self.win.game_label}" if self.win else self.info.name
        return f"{get_world_title(self.info.header.world)} · {subject}"

    @property
    def short_title(self) -> str:
        return self.title.replace("your win of ", "", 1)


@dataclass(frozen=True)
class Morning:
    pages: list[MorningPage]

    @property
    def unread_count(self) -> int:
        return sum(not page.is_read for page in self.pages)

    @property
    def first_unread_index(self) -> int:
        return next((index for index, page in enumerate(self.pages) if not page.is_read), 0)

    def describe_outcome(self) -> str:
        """Return the count of refuted wins in all games, or the first unread page's summary."""
        agent_ids = [page.info.header.id for page in self.pages if page.win]
        if len({*agent_ids}) > 1:
            return f"{len(agent_ids)} of your wins no longer work."
        page = self.pages[self.first_unread_index]
        return page.headline or page.result_text or page.stop_text

    def describe_training(self) -> str:
        """Return a sentence such as `Pip and Moss trained for 7h52m.`"""
        infos = {page.info.header.id: page.info for page in self.pages if page.has_run}
        if not infos:
            return "No rival was trained."
        names = [*dict.fromkeys(info.name for info in infos.values())]
        subject = " and ".join(names) if len(names) <= 2 else f"{len(names)} rivals"
        seconds = sum(info.header.run.seconds for info in infos.values() if info.header.run)
        return f"{subject} trained for {format_duration(seconds)}."


def load_morning(player: PlayerProfile) -> Morning | None:
    """Return the report on the runs with unread pages, or else on the latest; None without one.

    The runs of one night share their start time, and are reported together.
    """
    night = read_night(player.repository.directory)
    legacy_timestamp = _read_legacy_timestamp(player)
    groups: dict[float, list[MorningPage]] = {}
    for info in sorted(player.list_agents(), key=lambda info: -info.last_played_at):
        if not info.entry.is_training:
            for start_time, page in _iter_pages(player, info, night):
                page.is_read |= page.run_time <= legacy_timestamp
                groups.setdefault(start_time, []).append(page)
    if not groups:
        return None
    unread_groups = [group for group in groups.values() if Morning(group).unread_count]
    pages = [page for group in unread_groups or [groups[max(groups)]] for page in group]
    return Morning(sorted(pages, key=lambda page: page.win is None))


def summarize_night(player: PlayerProfile, night: Night) -> list[str]:
    """Return one line for each agent that `night` trained, beginning with the refuted wins."""
    agent_ids, pages = {run.agent_id for run in night.runs}, list[MorningPage]()
    for info in player.list_agents():
        if info.header.id in agent_ids:
            pages += [page for _, page in _iter_pages(player, info, night) if page.has_run][:1]
    return [
        f"{page.info.name} in {page.info.header.world}: "
        + f"{page.headline} {page.result_text}".lstrip()
        for page in sorted(pages, key=lambda page: not page.headline)
    ]


def mark_page_read(store: PlayerStore, page: MorningPage) -> None:
    if not page.is_read:
        page.is_read, agent_id = True, page.info.header.id
        state = _load_read_state(store, agent_id, page.run_time)
        store.set_value(agent_id, STATE_KEY, vars(replace(state, pages=[*state.pages, page.key])))


def load_page_preview(player: PlayerProfile, page: MorningPage) -> Preview:
    """Return the position of `page`. This may load the agent, so call it off the event loop."""
    if page.win:
        return page.win.preview
    try:
        return load_plugin(page.info.header.environment_type).build_agent_preview(player, page.info)
    except MissingRulesError:
        return create_text_preview([get_world_title(page.info.header.world)], "")
    except TuirlError as error:
        return create_text_preview([str(error)], "")


def _iter_pages(
    player: PlayerProfile, info: AgentInfo, night: Night | None
) -> Iterator[tuple[float, MorningPage]]:
    """Yield the pages about `info`, each with the start time of its run."""
    header, run = info.header, info.header.run
    night_runs = (item for item in (night.runs if night else ()) if item.agent_id == header.id)
    night_run = next(night_runs, None)
    if night and night_run and not (run and run.updated_at >= night.started_at):
        if not night.is_running:
            page = MorningPage(
                info, night.started_at, "", "", _describe_skipped_run(night_run), has_run=False
            )
            state = _load_read_state(player.store, header.id, night.started_at)
            yield night.started_at, replace(page, is_read=page.key in state.pages)
        return
    if not run:
        return
    plugin, stop_text = load_plugin(header.environment_type), describe_stop_reason(run)
    if night and night_run and night_run.error_message and run.started_at == night.started_at:
        stop_text = f"It stopped on an error: {night_run.error_message}."
    summary = format_refutation_summary(run.reviewed_wins)
    page = MorningPage(
        info,
        run.updated_at,
        summary and f"{summary}.",
        plugin.describe_training_result(player, info),
        stop_text,
    )
    state = _load_read_state(player.store, header.id, run.updated_at)
    wins = _list_new_wins(player, plugin, info, state)
    for win in wins:
        yield run.started_at, replace(page, win=win, is_read=win.game_number in state.pages)
    if not wins:  # Until a user's game is loaded, this page stands for those of its wins.
        yield run.started_at, replace(page, is_read=bool(state.pages))


def _list_new_wins(
    player: PlayerProfile, plugin: GamePlugin, info: AgentInfo, state: ReadState
) -> list[RefutedWin]:
    try:
        wins = plugin.list_refuted_wins(player, info)
    except MissingRulesError:
        return []
    except TuirlError as error:
        player.repository.notify(str(error))
        return []
    return [win for win in wins if win.game_number not in state.earlier_pages]


def _describe_skipped_run(run: NightRun) -> str:
    if run.error_message:
        return f"It was not trained, as {run.error_message}."
    if run.stop_reason == StopReason.BUSY:
        return "It was not trained, as it was in use."
    return "It was not trained, as the night ended before its turn."


def _load_read_state(store: PlayerStore, agent_id: str, run_time: float) -> ReadState:
    """Return the state for the run at `run_time`, which is empty if that run is new."""
    try:
        state = msgspec.convert(store.get_value(agent_id, STATE_KEY, {}), ReadState)
    except msgspec.ValidationError:
        state = ReadState()
    if state.run_time == run_time:
        return state
    return ReadState(run_time, [], sorted({*state.earlier_pages, *state.pages}))


def _read_legacy_timestamp(player: PlayerProfile) -> float:
    with suppress(OSError, ValueError):
        return float((player.repository.directory / LEGACY_TIMESTAMP_FILE_NAME).read_bytes())
    return 0.0
