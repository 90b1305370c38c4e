"""Stable-Baselines3's DQN on MountainCar-v0, on one thread.

The settings are the tuned ones of RL Baselines3 Zoo (hyperparams/dqn.yml).
"""

import time

import gymnasium
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

TOTAL_STEPS, EVALUATION_INTERVAL_STEPS = 120_000, 10_000


class LearningCurveCallback(BaseCallback):
    """Records steps, CPU seconds and mean return. Evaluation time is excluded."""

    def __init__(self) -> None:
        super().__init__()
        self.points: list[tuple[int, float, float]] = []
        self.start_time = time.process_time()

    def _on_step(self) -> bool:
        if self.num_timesteps % EVALUATION_INTERVAL_STEPS == 0:
            pause_time, env = time.process_time(), Monitor(gymnasium.make("MountainCar-v0"))
            env.reset(seed=0)
            mean_return, _ = evaluate_policy(self.model, env, n_eval_episodes=20)
            self.points.append(
                (self.num_timesteps, pause_time - self.start_time, float(mean_return))
            )
            self.start_time += time.process_time() - pause_time
        return True


def train_dqn() -> list[tuple[int, float, float]]:
    """Train DQN, and return the points recorded by `LearningCurveCallback`."""
    torch.set_num_threads(1)
    model = DQN(
        "MlpPolicy",
        "MountainCar-v0",
        learning_rate=4e-3,
        batch_size=128,
        buffer_size=10_000,
        learning_starts=1000,
        gamma=0.98,
        target_update_interval=600,
        train_freq=16,
        gradient_steps=8,
        exploration_fraction=0.2,
        exploration_final_eps=0.07,
        policy_kwargs={"net_arch": [256, 256]},
        seed=0,
    )
    curve = LearningCurveCallback()
    model.learn(TOTAL_STEPS, curve)
    return curve.points
