"""Run every configuration of an experiment on every seed, in parallel.

Implements `tuirl.compare`.
"""

import json
import math
import os
import threading
import time
import warnings
from collections.abc import Generator
from contextlib import closing
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure

from tuirl import plotting
from tuirl.agents.agent import Agent
from tuirl.agents.student import is_student_spec
from tuirl.agents.training_loop import BatchSizer
from tuirl.errors import UsageError, create_unknown_name_error
from tuirl.experiments import parallel, summary
from tuirl.experiments.convergence import count_required_sweeps
from tuirl.experiments.experiment import Experiment, design_experiment
from tuirl.experiments.results import ExperimentResults, Result
from tuirl.experiments.trials import (
    AgentGroup,
    TrialBatch,
    TrialResults,
    compute_optimal_metrics,
    get_optimum_cache_key,
)
from tuirl.fileio.atomic_write import write_atomically
from tuirl.formatting import format_duration
from tuirl.plotting.progress import iterate_with_progress
lazy from tuirl.agents.display import plot_policies
lazy from tuirl.plotting.curves import create_curves_figure
lazy from tuirl.plotting.figure import render_figure
lazy from tuirl.plotting.notebook import render_figure_html, render_table_html

OUTPUT_FORMATS = (".csv", ".json", *plotting.IMAGE_FORMATS)
BATCH_SECONDS = 0.3
PROBE_SECONDS = 0.1
"""Duration of the initial serial batches, which estimate the cost of a seed."""
FALLBACK_SEED_SECONDS = 3.0
"""Assumed duration of a seed if the first one does not finish during the probe."""
INTERLEAVED_SEED_COUNT = 2
"""Seeds trained interleaved in one batch, to overlap their memory latency."""

BatchResult = list[TrialResults] | None
"""None if the batch was cancelled."""


class Comparison(ExperimentResults):
    """A running or finished experiment. `comparison["sarsa"]` is one configuration's `Result`."""

    def __init__(self, experiment: Experiment, *, keep_agents: bool = False) -> None:
        """Keep the agents of all seeds if `keep_agents` is true, and otherwise those of the first
        seed.
        """
        super().__init__(experiment)
        self.is_compiled = False
        """Whether compilation has finished."""
        self._retained_seeds = experiment.seeds if keep_agents else experiment.seeds[:1]
        self._stop_event = threading.Event()

    def run(self, threads: int | None = None, *, allow_processes: bool = True) -> Generator[None]:
        """Run the experiment, yielding as seeds finish.

        The results do not depend on the parallel backend.
        """
        if threads is not None and threads not in range(1, 257):
            raise UsageError(f"threads must be from 1 to 256, not {threads!r}")
        try:
            worker_count, seed_count = (
                threads or (os.process_cpu_count() or 1),
                len(self.experiment.seeds),
            )
            interleaved_seed_count = (
                min(INTERLEAVED_SEED_COUNT * self._is_training_compiled, seed_count // worker_count)
                // 2
                * 2
                or 1
            )
            if self.experiment.extension_point_count:
                job = partial(count_required_sweeps, self.experiment)
                if (
                    sweep_count := parallel.run_to_completion(job, self._stop_event.is_set)
                ) is None:
                    return
                self.set_experiment(self.experiment.extend_to(sweep_count))
            self._warm_up(interleaved_seed_count)
            self.is_compiled, start_time = True, time.perf_counter()
            yield
            with closing(
                self._run_batches(interleaved_seed_count, worker_count, allow_processes)
            ) as batches:
                for batch in batches:
                    if batch is None or self._stop_event.is_set():
                        return
                    for trials in batch:
                        self.add_trials(
                            trials, fill_all_seeds=not self.is_stochastic(trials.config_index)
                        )
                    self.seconds = time.perf_counter() - start_time
                    yield
        finally:
            self.stop()

    def stop(self) -> None:
        self._stop_event.set()

    def _warm_up(self, interleaved_seed_count: int) -> None:
        """Compile the kernels and compute the optimal value of each metric."""
        experiment, optima = self.experiment, {}
        initial_seeds = experiment.seeds[
            : 1 if interleaved_seed_count == 1 else 2 + len(experiment.seeds) % 2
        ]
        for config_index, config in enumerate(experiment.run_configs):
            if self._stop_event.is_set():
                return
            group = AgentGroup(
                experiment,
                config,
                experiment.environment.resolve_for_seed(initial_seeds[0]),
                initial_seeds,
            )
            group.warm_up()
            if (conditions := get_optimum_cache_key(config)) not in optima:
                optima[conditions] = compute_optimal_metrics(
                    experiment, experiment.apply_change(group.agents[0])
                )
            self._optima[config_index] = np.array(optima[conditions], float)

    def _run_batches(
        self, min_batch_size: int, worker_count: int, allow_processes: bool
    ) -> Generator[BatchResult]:
        """Yield batch results.

        The first batches run serially, and their timing selects the backend for the rest.
        """
        payload, seeds, stop_event = (
            parallel.SharedPayload(self.experiment),
            self.experiment.seeds,
            self._stop_event,
        )
        config_indices, batch_sizers = (
            range(len(self.experiment.run_configs)),
            dict[int, BatchSizer](),
        )
        stochastic_indices = [index for index in config_indices if self.is_stochastic(index)]
        if deterministic_indices := [
            index for index in config_indices if index not in stochastic_indices
        ]:
            yield parallel.run_to_completion(
                TrialBatch(payload, seeds[:1], deterministic_indices, self._retained_seeds).run,
                stop_event.is_set,
            )

        is_parallelizable = worker_count > 1 and len(seeds) * len(stochastic_indices) > 1
        deadline = time.thread_time() + (PROBE_SECONDS if is_parallelizable else math.inf)
        batch_size, seconds_per_seed, nogil_fraction = min_batch_size, FALLBACK_SEED_SECONDS, 0.0
        while stochastic_indices and seeds and (start_time := time.thread_time()) < deadline:
            probe = TrialBatch(
                payload, seeds[:batch_size], stochastic_indices, self._retained_seeds, batch_sizers
            )
            # A probe that overruns is cancelled, so that the other cores do not stay idle.
            probe_results = parallel.run_to_completion(
                probe.run,
                lambda: stop_event.is_set() or time.thread_time() > deadline + PROBE_SECONDS,
            )
            elapsed_seconds = max(time.thread_time() - start_time, 1e-6)
            nogil_fraction = self._is_training_compiled * min(
                1.0, probe.training_seconds / elapsed_seconds
            )
            if not probe_results:
                break
            yield probe_results
            seeds, seconds_per_seed = seeds[batch_size:], elapsed_seconds / len(probe.seeds)
            batch_size = min_batch_size * max(
                1, min(3 * batch_size, int(PROBE_SECONDS / seconds_per_seed)) // min_batch_size
            )
        if not (stochastic_indices and seeds):
            return

        backend = parallel.select_backend(
            seconds_per_seed * len(seeds),
            nogil_fraction,
            worker_count,
            allow_processes=allow_processes,
        )
        batch_size = min_batch_size * max(
            1,
            int(min(BATCH_SECONDS / seconds_per_seed, len(seeds) / (2 * worker_count)))
            // min_batch_size,
        )
        should_split_configs = (
            seconds_per_seed > BATCH_SECONDS and len(seeds) < 4 * batch_size * worker_count
        )
        jobs = (
            TrialBatch(
                payload,
                seeds[start : start + batch_size],
                index_group,
                self._retained_seeds,
                batch_sizers,
            ).run
            for start in range(0, len(seeds), batch_size)
            for index_group in (
                [[index] for index in stochastic_indices]
                if should_split_configs
                else [stochastic_indices]
            )
        )
        yield from parallel.run_jobs(jobs, backend, worker_count, stop_event.is_set)

    @property
    def _is_training_compiled(self) -> bool:
        """Whether training runs entirely in compiled code."""
        has_student = any(is_student_spec(config.entry) for config in self.experiment.run_configs)
        return not has_student and self.experiment.environment.has_compiled_dynamics

    def __getitem__(self, label: str | int) -> Result:
        results = {result.label: result for result in self.results()}
        if isinstance(label, int):
            return [*results.values()][label]
        if label not in results:
            raise create_unknown_name_error("contender", label, results)
        return results[label]

    @property
    def at(self) -> list[int]:
        """The step or episode count of each evaluation point."""
        return [*self.experiment.evaluation_points.tolist()]

    @property
    def agents(self) -> dict[str, list[Agent]]:
        """The trained agents of each configuration, by seed."""
        return {result.label: result.agents for result in self.results()}

    @property
    def heading(self) -> str:
        experiment = self.experiment
        label = experiment.metric_labels[experiment.primary_metric]
        run_summary = f"{summary.format_title(self)}, in {format_duration(self.seconds)}"
        return f"{experiment.environment.name}: {label}; {run_summary}"

    def __repr__(self) -> str:
        return f"<Comparison in {self.heading}>"

    def plot(self, *, policy: bool = False) -> Figure:
        """Return a figure of the curves or, with `policy`, of each configuration's policy and
        values on the first seed.
        """
        name = self.experiment.environment.name
        if policy:
            return plot_policies({result.label: result.first_agent for result in self.results()})
        plots = [self.create_plot(measure) for measure in self.experiment.metric_labels]
        note = plots[0].band_label and f"lines: the mean; bands: {plots[0].band_label}"
        return create_curves_figure(plots, f"{name}: {summary.format_title(self)}", note)

    def save(self, path: str | os.PathLike[str], *, policy: bool = False) -> None:
        """Write an image, a CSV file of every seed's curve, or JSON statistics, according to the
        suffix of `path`.
        """
        suffix = Path(path).suffix.lower()
        if suffix not in OUTPUT_FORMATS:
            raise create_unknown_name_error("format", suffix or Path(path).name, OUTPUT_FORMATS)
        if suffix in plotting.IMAGE_FORMATS:
            data = render_figure(self.plot(policy=policy), suffix)
        elif suffix == ".json":
            data = json.dumps(summary.to_json_dict(self), ensure_ascii=False).encode()
        else:
            data = summary.format_comparison_csv(self).encode()
        with write_atomically(Path(path)) as file:
            file.write(data)

    def _repr_html_(self) -> str:
        return render_table_html(*summary.build_table(self), self.heading) + render_figure_html(
            self.plot
        )


def compare(
    world: Any, learners: Any = (), *, threads: int | None = None, **options: Any
) -> Comparison:
    """Train `learners` from scratch in `world` over many seeds and return the `Comparison`.

    A learner is a name such as `sarsa:alpha=0.5`, a `Student` class or its file, or a pair of one
    of those and a dict of settings. The `options` are those of `tuirl compare`: `seeds`, `steps`,
    `measure`, `vary={"alpha": [0.1, 0.5]}`, `then={"epsilon": 0}`, any setting, and so on. On
    KeyboardInterrupt, the finished seeds are returned if there are any.
    """
    design_options = {
        name: options.pop(name)
        for name in [*options]
        if name in signature(design_experiment).parameters
    }
    design_options["settings"] = design_options.get("settings", {}) | options
    comparison = Comparison(design_experiment(world, learners, **design_options), keep_agents=True)
    seed_count = len(comparison.experiment.seeds)

    def get_progress() -> tuple[float, str]:
        return (
            comparison.finished_seed_count / seed_count,
            f"{comparison.finished_seed_count:,} of {seed_count:,} seeds",
        )

    try:
        for _ in iterate_with_progress(comparison.run(threads), get_progress):
            pass
    except KeyboardInterrupt:
        if not comparison.finished_seed_count:
            raise
        warnings.warn(f"Interrupted after {get_progress()[1]}.", RuntimeWarning, stacklevel=2)
    finally:
        comparison.stop()
    return comparison
