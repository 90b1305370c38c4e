"""Agent evaluation: exact where a solution exists, otherwise by sampling or against baselines."""
