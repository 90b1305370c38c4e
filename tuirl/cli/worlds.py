"""`tuirl worlds`."""

import click

from tuirl import registry
from tuirl.cli.options import add_headless_options
from tuirl.cli.output import print_result


@click.command("worlds")
@add_headless_options
def list_worlds() -> None:
    """List the worlds, and the learners that support each."""
    entries = [(entry.name, entry.summary, entry.family) for entry in registry.WORLDS]
    entries.append(("FILE", "a maze drawn in a text file", "mdp"))
    entries.append(("FILE.npz", "any MDP, as arrays P and R", "mdp"))
    entries += [
        ("FILE.py", f"your own two-player game, if it is {size}", f"{size} game")
        for size in ("small", "large")
    ]
    fields = {
        "worlds": [
            {"name": name, "summary": summary, "learners": registry.list_learner_names(family)}
            for name, summary, family in entries
        ],
        "learners": [
            {"name": entry.name, "summary": entry.summary, "settings": [*entry.settings]}
            for entry in registry.LEARNERS.values()
        ],
    }
    lines = []
    for family in registry.FAMILIES:
        default, *others = registry.list_learner_names(family)
        lines += [
            f"{name:<18}{summary}"
            for name, summary, entry_family in entries
            if entry_family == family
        ]
        learners = ", ".join([f"{default} (default)", *others])
        lines += click.wrap_text(f"learners: {learners}", 79, "    ", "    ").splitlines()
        lines.append("")
    lines += [f"{entry.name:<22}{entry.summary}" for entry in registry.LEARNERS.values()]
    print_result(fields, lines)
