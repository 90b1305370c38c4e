"""MDP learners. They share one training loop and differ in action selection and update rule."""
