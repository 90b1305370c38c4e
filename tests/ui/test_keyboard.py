"""Tests of keyboard layout translation and paste parsing."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from textual import events

from tuirl.ui.keyboard import translate_to_qwerty
from tuirl.ui.paste import PasteParser


async def test_russian_letters_run_commands_in_either_case(run_app):
    async with run_app("tictactoe") as pilot:
        controller = pilot.app.screen.controller
        await pilot.press("м")
        assert controller.should_show_values
        await pilot.press("М")
        assert not controller.should_show_values


def test_translate_to_qwerty_preserves_modifiers():
    assert translate_to_qwerty("ctrl+я") == "ctrl+z"


@pytest.mark.parametrize(("character", "digit"), [("&", "1"), ("é", "2"), ("-", "6"), ("Ç", "9")])
async def test_azerty_number_row_plays_same_moves_as_digits(run_app, character, digit):
    first_moves = []
    for agent_name, key in (("Azerty", character), ("Qwerty", digit)):
        async with run_app("tictactoe", agent_name=agent_name) as pilot:
            await pilot.press(key)
            first_moves.append(pilot.app.screen.controller.log.moves[0])
    assert first_moves[0] == first_moves[1]


async def test_bound_key_is_not_translated(run_app):
    async with run_app("tictactoe", "watch") as pilot:
        await pilot.press("-")
        assert pilot.app.screen.controller.steps_per_second == 1


async def test_text_input_receives_untranslated_characters(run_app):
    async with run_app("tictactoe") as pilot:
        await pilot.press("щ")
        await pilot.press(*"Ёжик-é_(")
        assert pilot.app.focused.value == "Ёжик-é_("


ESCAPE_SEQUENCES = ["\x1b[31m", "\x1b[38;2;1;2;3m", "\x1b(B", "\x1b]8;;a\x1b\\", "\x1b[I", "\x03"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*ESCAPE_SEQUENCES, "q", "é 1\r"])), st.integers(1, 20))
def test_paste_parser_emits_one_event_without_escape_sequences(parts, chunk_size):
    data, parser = f"a\x1b[200~{''.join(parts)}\x1b[201~b", PasteParser()
    chunks = [data[start : start + chunk_size] for start in range(0, len(data), chunk_size)]
    before, paste, after = [event for chunk in chunks for event in parser.feed(chunk)]
    assert (before.key, after.key) == ("a", "b")
    assert isinstance(paste, events.Paste)
    assert paste.text == "".join(part for part in parts if part not in ESCAPE_SEQUENCES)
