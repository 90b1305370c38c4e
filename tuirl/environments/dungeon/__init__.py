"""Two-door dungeons: their rules, signs and generator."""
