from tuirl.environments.dungeon.generator import NOUNS
from tuirl.environments.dungeon.signs import SIGNS
from tuirl.games.dungeon.views.art import (
    PALETTE,
    SCENE_HEIGHT,
    SIGN_SPRITES,
    DoorAppearance,
    draw_scene,
    load_sprites,
)


def test_draw_scene_renders_distinct_silhouette_per_prop():
    doors = (DoorAppearance(7, is_open=False), DoorAppearance(12, is_open=True))
    renderings = {
        "\n".join("".join(text for text, _ in row) for row in draw_scene(prop, doors, 42, 1).rows)
        for prop in [*NOUNS, "open vault", "no such prop"]
    }
    assert len(renderings) == len(NOUNS) + 2
    assert all(rendering.index("+7") < rendering.index("+12") for rendering in renderings)


def test_sprites_are_rectangular_use_palette_and_fit_scene_height():
    for name, rows in load_sprites().items():
        assert len({len(row) for row in rows}) == 1, name
        assert len(rows) < 2 * SCENE_HEIGHT, name
        assert set("".join(rows)) <= {*PALETTE, "."}, name


def test_draw_scene_renders_sign_glyphs_without_overlap():
    rows = draw_scene(
        "gate", (DoorAppearance(20, False, SIGNS), DoorAppearance(20, False)), 42, 1
    ).rows
    left, right = (
        "\n".join("".join(text for text, _ in row[half]) for row in rows)
        for half in (slice(21), slice(21, None))
    )
    assert all(
        SIGN_SPRITES[sign].glyphs in left and SIGN_SPRITES[sign].glyphs not in right
        for sign in SIGNS
    )
    assert "+20" in left
