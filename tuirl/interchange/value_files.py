"""Write V, Q and a policy as CSV, as `.npz` arrays or as an image."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tuirl import plotting
from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.finite.mdp import MdpEnvironment
from tuirl.fileio.atomic_write import write_atomically
from tuirl.interchange.export import format_csv, validate_export_path
lazy from tuirl.environments.finite import figures
lazy from tuirl.plotting import figure as paper

FORMATS = (".csv", ".npz", *plotting.IMAGE_FORMATS)

Stages = Mapping[str, tuple[Floats, Bools]]
"""Maps a label, such as `after 3 sweeps`, to values and a policy mask. The last is the result."""


def is_image_path(path: Path) -> bool:
    return path.suffix.lower() in plotting.IMAGE_FORMATS


def validate_output_path(path: Path, *, force: bool) -> None:
    """Raise an error if `path` cannot be written. Call this before computing the values."""
    validate_export_path(path, FORMATS, force=force)
    if is_image_path(path):
        plotting.require_matplotlib()


def save_values(
    path: Path, environment: MdpEnvironment, title: str, stages: Stages, q: Floats, policy: Ints
) -> None:
    """Write the values to `path`.

    Illegal actions are -inf in `q`, and empty cells in a CSV file.
    """
    validate_output_path(path, force=True)
    if is_image_path(path):
        _save_image(path, environment, title, stages)
        return
    *earlier_stages, (_, (values, _)) = stages.items()
    stage_columns = {f"V {name}": stage_values for name, (stage_values, _) in earlier_stages}
    with write_atomically(path) as file:
        if path.suffix.lower() == ".npz":
            arrays = {
                name.replace(" ", "_"): stage_values for name, stage_values in stage_columns.items()
            }
            np.savez(file, V=values, Q=q, policy=policy, **arrays)  # type: ignore[arg-type]
            return
        action_names = environment.action_names
        columns = (
            map(environment.get_state_name, range(len(values))),
            values.tolist(),
            (action_names[action] for action in policy.tolist()),
            *np.where(environment.mdp.legal, q.astype(object), "").T.tolist(),
            *(stage_values.tolist() for stage_values in stage_columns.values()),
        )
        headers = ("state", "V", "policy", *(f"Q {name}" for name in action_names), *stage_columns)
        file.write(format_csv(headers, zip(*columns, strict=True)).encode())


def _save_image(path: Path, environment: MdpEnvironment, title: str, stages: Stages) -> None:
    """Plot one map for each stage, or one curve for each if `environment` has no grid."""
    *earlier_stages, (final_label, final_stage) = stages.items()
    column_count = min(2, len(stages)) if environment.grids else 1
    row_count = math.ceil(len(stages) / column_count) if environment.grids else 1
    width, height = figures.compute_map_size(environment)
    scale = 0.7 if column_count > 1 else 1
    with paper.create_figure(
        scale * width * column_count, scale * height * row_count + 0.3, title
    ) as figure:
        if column_count > 1:
            subfigures = figure.subfigures(row_count, column_count, squeeze=False).ravel()
            for subfigure, (name, stage) in zip(subfigures, stages.items(), strict=False):
                subfigure.suptitle(name)
                figures.draw_map(subfigure, environment, *stage)
        else:
            figures.draw_map(figure, environment, *final_stage)
        if earlier_stages and not environment.grids:
            axes, decision_states = (
                figure.axes[0],
                np.flatnonzero(environment.mdp.decision_state_mask),
            )
            axes.lines[0].set_label(final_label)
            for (name, (values, _)), colour in zip(
                earlier_stages, paper.COLOURS[1:] * 3, strict=False
            ):
                axes.plot(
                    decision_states, values[decision_states], label=name, color=colour, linewidth=1
                )
            axes.legend()
    paper.save_figure(figure, path)
