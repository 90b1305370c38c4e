"""The MDP update rules, applied to Gymnasium environments that can only be sampled."""
