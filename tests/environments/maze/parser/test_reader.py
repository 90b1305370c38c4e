import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tuirl.environments.base import resolve_environment
from tuirl.environments.maze.maze import Maze
from tuirl.environments.maze.parser.reader import format_maze, parse_maze, parse_maze_rows
from tuirl.errors import UsageError
from tuirl.solvers.mdp.dp import solve_mdp

MAZE_TEXT = "slip: 0.1\ngoal: 5\nS.#\n.W.\n..G\n"


@pytest.fixture
def load_maze(tmp_path):
    def write_and_load(text, encoding="utf-8"):
        path = tmp_path / "mine.txt"
        path.write_bytes(text.encode(encoding))
        return resolve_environment(str(path))

    return write_and_load


def test_grid_without_options_uses_defaults(load_maze):
    grid = "SM.....\n...MM.M\nMMM...M\n....MM.\n.MMM...\n.M.....\n...M..G"
    assert load_maze(grid) == dataclasses.replace(resolve_environment("maze"), name="mine.txt")


@pytest.mark.parametrize(
    "text",
    [
        MAZE_TEXT,
        MAZE_TEXT.replace("\n", "\r\n"),
        MAZE_TEXT.replace("\n", "\r"),
        "\ufeff" + MAZE_TEXT,
        "\n\n" + MAZE_TEXT.replace("\n", "\n \n"),
        MAZE_TEXT.replace("\n", " \t\n"),
        "    " + MAZE_TEXT.replace("\n", "\n    "),
        MAZE_TEXT.lower(),
        MAZE_TEXT.upper(),
        MAZE_TEXT.rstrip(),
        "slip = 0.1\ngoal=+5\nS . #\n.\tW\t.\n.\u00a0.  G\n",
    ],
    ids=ascii,
)
def test_parser_ignores_case_and_whitespace_variants(load_maze, text):
    assert load_maze(text) == Maze("mine.txt", ("S.M", ".W.", "..G"), slip=0.1, goal=5)


@pytest.mark.parametrize(
    ("text", "line_number", "message"),
    [
        ("slip: 0\n\nS..\n..\n..G", 4, "this row has 2 cells, but the first has 3"),
        ("S..\n\n.?.\n..G", 3, "unknown character: cell 2 is '?'"),
        ("\n...\n..G", 2, "no start (S)"),
        ("S..\n...", 1, "no goal (G)"),
        ("S..\n.SG", 2, "a second start"),
        ("S..\nWWW\n..G", 3, "cannot be reached"),
        ("SXG", 1, "cannot be reached"),
        ("\nS" + "." * 299 + "G", 2, "301 cells: a maze is at most 300x300"),
        ("S\n" + ".\n" * 299 + "G", 301, "too many rows"),
        ("", 1, "no grid"),
        ("step: -1\nslip: 20\nSG", 2, "slip must be from 0 to 0.9, not 20"),
        ("slip: some\nSG", 1, "a number such as 0.25, not 'some'"),
        ("goal: 1,000\nSG", 1, "could be 1000 or 1.000"),
        ("#####\n#S#G#\n#####", 2, "cannot be reached from the start (wall #)"),
        ("#####\n#S  #\n#####", 1, "no goal (G)"),
        ("type octile\nheight 3\nwidth 3\nmap\n...\n@@.\n...", 1, "Moving AI"),
        ("%%%%%\n%P..%\n%%%%%", 1, "Pacman layout with 2 dots"),
        ("%%%%%\n%PG.%\n%%%%%", 1, "Pacman layout with ghosts"),
        ("0 0 0\n0 1 0\n0 0 1", 1, "the two corners differ"),
        ("11111\n10001\n10101\n10001\n11111", 1, "a wall or a way round"),
        ("4 3\nS..\nWW.\nG..", 1, "size is given as 4 by 3"),
        ("3 3\n0 0\n0 2\n000\n110\n000", 2, "row and column"),
        ("start: (0, 2)\n000\n110\n000", 1, "row and column or x and y"),
        ('{"maze": [[0, 1], [0, 0]]}', 1, "JSON object"),
        ("S..\nthe middle\n..G", 2, "cell 1 is 'T'"),
        ("WQZ\nS..\n..G", 1, "cell 2 is 'Q'"),
        ("NaN,0,0\n1,1,0\n0,0,0", 1, "cell 1 is 'NAN'"),
        ("0,,0\n1,1,0\n0,0,0", 1, "cell 2 is empty"),
        ("S.q\n...\n..G", 1, "cell 3 is 'Q'"),
        ("reward (0,1): 2\nSW\n.G", 1, "not on an open cell"),
        ("goal: nan\nSG", 1, "goal must be from"),
        ("slop: 0.2\nSG", 1, "unknown option 'slop'; choose from: slip"),
        ("slip: 0\nslip: 0.5\nSG", 2, "already set on line 1"),
        ("\nwind: 1\nSG", 2, "wind needs 2 numbers"),
        ("S12\n1#3\n21E", 1, "cell 2 is '1'; a grid of costs or other numbers is not supported"),
        ("states: a b\nactions: go\nT: go\nidentity", 1, "Cassandra's MDP and POMDP format"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_parse_error_reports_line_number_and_reason(load_maze, text, line_number, message):
    with pytest.raises(UsageError) as exception_info:
        load_maze(text)
    assert str(exception_info.value).startswith(f"mine.txt, line {line_number}: ")
    assert message in str(exception_info.value)


def test_read_maze_rejects_oversized_and_binary_files(load_maze):
    with pytest.raises(UsageError, match="too large"):
        load_maze("." * 2_000_001)
    with pytest.raises(UsageError, match="not a text file"):
        load_maze("\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0", "latin-1")


@pytest.mark.parametrize("name", ["maze", "maze:4x3", "maze:cliff", "maze:windy", "maze:book"])
def test_format_maze_round_trips(name):
    maze = resolve_environment(name)
    assert parse_maze(name, format_maze(maze)) == maze


U_MAZE_VALUE = 0.669859
"""The start value of the maze with rows S.., WW. and G.., which most of the samples encode."""
SAMPLE_FILES = {
    "plain": ("S..\nWW.\nG..\n", U_MAZE_VALUE),
    "hash walls": (
        "#" * 16 + "\n#S.............#\n##############.#\n#G.............#\n" + "#" * 16,
        -0.456588,
    ),
    "x walls": ("XXXXXXX\nXS....X\nXXXXX.X\nXG....X\nXXXXXXX\n", 0.441269),
    "spaces": ("#####\n#S  #\n### #\n#G  #\n#####\n", U_MAZE_VALUE),
    "spaces, indented": ("  ##### \n  #S  # \n  ### # \n  #E  # \n  ##### \n", U_MAZE_VALUE),
    "spaces, no frame": ("S  \nWW \nG  \n", U_MAZE_VALUE),
    "spaces between all": ("# # # # #\n# S     #\n# # #   #\n# G     #\n# # # # #\n", U_MAZE_VALUE),
    "a and b": ("#####\n#A  #\n### #\n#B  #\n#####\n", U_MAZE_VALUE),
    "blocks": ("█████\n█S  █\n███ █\n█F  █\n█████\n", U_MAZE_VALUE),
    "stars": ("*****\n*S  *\n*** *\n*E  *\n*****\n", U_MAZE_VALUE),
    "dashes": ("S--\nXX-\nG--\n", U_MAZE_VALUE),
    "named wall": ("wall: q\nS..\nqq.\nG..\n", U_MAZE_VALUE),
    "pacman": ("%%%%%\n%P  %\n%%% %\n%.  %\n%%%%%\n", U_MAZE_VALUE),
    "csv": ("S,.,.\r\nW,W,.\r\nG,.,.\r\n", U_MAZE_VALUE),
    "csv in a sheet": ("My maze;;;\n;;;\n;S;.;.\n;W;W;.\n;G;.;.\n;;;\n", U_MAZE_VALUE),
    "csv from pandas": (",0,1,2\n0,S,.,.\n1,W,W,.\n2,G,.,.\n", U_MAZE_VALUE),
    "csv in quotes": ('sep=,\n"S",".","."\n"W","W","."\n"G",".","."\n', U_MAZE_VALUE),
    "blank cells in a sheet": ("Title,,\n,,\nS,,\nW,W,\nG,,\n,,\n,,\n", U_MAZE_VALUE),
    "blank cells": ("S\t\t\r\nW\tW\t\r\nG\t\t\r\n", U_MAZE_VALUE),
    "blank column": ("S\t\tW\r\nW\t\tW\r\nW\t\tG\r\n", 0.788530),
    "comment": ("# my first maze\nS..\nWW.\nG..\n", U_MAZE_VALUE),
    "comment over hashes": (
        "# S = start, # = wall\n#####\n#S..#\n###.#\n#G..#\n#####\nby Ann",
        U_MAZE_VALUE,
    ),
    "long comment": ("# A maze\n#\n# by me, for the class\nS  \n## \nG  \n", U_MAZE_VALUE),
    "digits for ends": ("200\n110\n300\n", U_MAZE_VALUE),
    "size": ("3 3\nS..\nWW.\nG..\n", U_MAZE_VALUE),
    "size on two lines": ("3\n3\nS..\nWW.\nG..\n", U_MAZE_VALUE),
    "decimal comma": ("slip: 0,1\nS..\nWW.\nG..\n", 0.717619),
    "percent": ("noise = 10%  # a little\nS..\nWW.\nG..\n", 0.717619),
    "0 is floor": ("0,0,0\r\n1,1,0\r\n0,0,0\r\n", 0.795900),
    "1 is floor": ("111\n001\n111\n", 0.795900),
    "size over digits": ("3 3\n0 0 0\n1 1 0\n0 0 0\n", 0.795900),
    "numpy": ("[[0. 0. 0.]\n [1. 1. 0.]\n [0. 0. 0.]]\n", 0.795900),
    "python": ("maze = [\n    [0, 0, 0],  # top\n    [1, 1, 0],\n    [0, 0, 0],\n]\n", 0.795900),
    "digits with ends": ("S 0 0\n1 1 0\nG 0 0\n", U_MAZE_VALUE),
    "digits in a frame": ("11111\n12001\n11101\n13001\n11111\n", U_MAZE_VALUE),
    "two exits": ("1 1 1 1 1\n1 3 2 0 1\n1 1 1 0 1\n1 3 0 0 1\n1 1 1 1 1\n", 0.987531),
    "zero walls": ("0 0000\n0    0\n0000 0\n", 0.728822),
    "gaps": ("# ###\n#   #\n### #\n", None),
    "gaps in digits": ("10111\n10001\n11101\n", None),
    "lake": ("SFF\nFHF\nFFG\n", 0.871904),
    "lake as a list": ('["SFF",\n "FHF",\n "FFG"]\n', 0.871904),
    "strings": (
        'MAZE = [\n  "#####",\n  "#S  #",\n  "### #",\n  "#G  #",\n  "#####",\n]',
        U_MAZE_VALUE,
    ),
    "berkeley": ("_ _ _ 1\n_ # _ -1\nS _ _ _\n", 0.490684),
    "berkeley's source": (
        "grid = [[' ',' ',' ',+1],\n[' ','#',' ',-1],\n['S',' ',' ',' ']]",
        0.490684,
    ),
    "micromouse": ("o---o---o\n| G     |\no---o   o\n| S     |\no---o---o\n", U_MAZE_VALUE),
    "posts": ("+--+--+\n|S    |\n+--+  +\n|G    |\n+--+--+\n", U_MAZE_VALUE),
}


def compute_start_value(maze):
    return solve_mdp(maze.mdp, maze.gamma).start_value


@pytest.mark.parametrize(("text", "expected"), SAMPLE_FILES.values(), ids=SAMPLE_FILES)
def test_parser_reads_common_maze_formats(load_maze, text, expected):
    maze = load_maze(text)
    if expected is None:
        assert maze.rows == ("WSWWW", "W...W", "WWWGW")
    else:
        assert compute_start_value(maze) == pytest.approx(expected, abs=1e-6)
    assert parse_maze(maze.name, format_maze(maze)) == maze


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "utf-32", "cp1252"])
def test_read_maze_decodes_common_encodings(load_maze, encoding):
    assert load_maze("# café\r\nS..\r\nWW.\r\nG..\r\n", encoding).rows == ("S..", "WW.", "G..")


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("S#.\n..G", ("SW.", "..G")),
        ("obstacle: -1\nS#.\n..G", ("SM.", "..G")),
        ("S#W\n..G", ("SMW", "..G")),
        ("mud: -1\nS#M\n..G", ("SWM", "..G")),
        ("SX.\n..G", ("SW.", "..G")),
        ("pit: -2\nSX.\n..G", ("SX.", "..G")),
        ("SX#\n..G", ("SXW", "..G")),
    ],
)
def test_parser_infers_hash_and_x_from_context(load_maze, text, rows):
    assert load_maze(text).rows == rows


def test_size_header_ten_is_not_parsed_as_grid_row(load_maze):
    assert load_maze("10\nS.........\n" + "..........\n" * 8 + ".........G").height == 10


def test_parse_summary_describes_legend_and_options(load_maze):
    assert load_maze("#####\n#A  #\n### #\n#B  #\n#####").parse_summary == (
        "Read mine.txt as 5x5; wall #, floor blank; from A to B; slip 0.2, step -0.04, goal 1"
    )
    assert "FrozenLake's rules" in load_maze(SAMPLE_FILES["lake"][0]).parse_summary
    assert "reading" not in load_maze("SG").to_definition()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["SFF", "FHF", "FFG"], 0.871904),
        (np.asarray(["SFF", "FHF", "FFG"], dtype="c"), 0.871904),
        (["S  ", "## ", "G  "], U_MAZE_VALUE),
        (np.array([[0, 0, 0], [1, 1, 0], [0, 0, 0]]), 0.795900),
        ([[" ", " ", " ", 1], [" ", "#", " ", -1], ["S", " ", " ", " "]], 0.490684),
    ],
)
def test_parse_maze_rows_accepts_lists_and_arrays(rows, expected):
    assert compute_start_value(parse_maze_rows(rows)) == pytest.approx(expected, abs=1e-6)


def test_parse_maze_rows_rejects_non_iterable_row():
    with pytest.raises(UsageError, match="a row of a maze"):
        parse_maze_rows([1, 2])


def test_maze_name_replaces_control_characters(tmp_path):
    path = tmp_path / "a\x1b[31m.txt"
    path.write_text("S.G")
    assert resolve_environment(str(path)).name == "a?[31m.txt"


@settings(max_examples=300)
@given(st.text('SG.#WX01 2-+|,;\t\n\n[]"_P%:', max_size=30))
def test_arbitrary_text_round_trips_or_raises_usage_error(text):
    try:
        maze = parse_maze("m", text)
    except UsageError as error:
        assert str(error).startswith("m, line ")  # noqa: PT017 - either outcome is right
    else:
        assert parse_maze("m", format_maze(maze)) == maze


@pytest.mark.parametrize("digit", "01")
@pytest.mark.parametrize(
    "drawing",
    [
        "# ###\n#   #\n### #",
        "## ###\n#    #\n# ## #\n#    #\n### ##",
        "#####\n#S  #\n### #\n#G  #\n#####",
        "#S###\n#  G#\n#####",
        "S ##\n#  #\n## G",
        "# # # # #\n# S     #\n# # #   #\n# G     #\n# # # # #",
    ],
)
def test_digit_walls_are_equivalent_to_hash_walls(load_maze, drawing, digit):
    assert load_maze(drawing.replace("#", digit)) == load_maze(drawing)


@pytest.mark.parametrize(
    "text", ["0 0 0\n0 0 0", "000\n000", "S   0   0\n0   0   G", "S 0  0\n0  0 G"]
)
def test_zeros_with_only_separators_are_floor(load_maze, text):
    assert load_maze(text).rows == ("S..", "..G")


@pytest.mark.parametrize("text", ["B.A.B", "T.S.T", "$.S.$", "3 0 2 0 3"])
def test_parser_accepts_repeated_goal_marker(load_maze, text):
    assert load_maze(text).rows == ("G.S.G",)


def test_exit_rewards_of_two_and_three_are_not_markers(load_maze):
    assert load_maze("2 _ S _ 3").prizes == ((0, 2), (4, 3))


def test_parser_reads_short_utf8_maze_with_block_characters(load_maze):
    assert load_maze("S....\n.█..G\n").rows == ("S....", ".W..G")


def test_unsupported_format_error_lists_supported_formats(tmp_path):
    (path := tmp_path / "model.yaml").write_text("transitions:\n  - [a, b, 0.5]\n")
    with pytest.raises(UsageError, match=r"model\.yaml is not in a supported format: .*\.npz"):
        resolve_environment(path)


@pytest.mark.parametrize(
    ("prefix", "repeated", "suffix"),
    [
        ("S", " ", "G"),
        ("slip: 0", " ", "x"),
        ("reward", " ", "x"),
        ("reward (1", " ", "x"),
        ("start: 1", " ", "x"),
        ("1", " ", "?"),
        ("slop: ", "1", "x"),
        ("['S'", "\n", ", 1]"),
        ("+", "-+", ""),
        ("?,", "?", ""),
    ],
)
def test_very_long_input_is_rejected(prefix, repeated, suffix):
    """With quadratic backtracking, each of these inputs takes minutes."""
    with pytest.raises(UsageError, match=r"^m, line \d"):
        parse_maze("m", prefix + repeated * 100_000 + suffix + "\nS?G")
