"""The fallback game for MDPs without a dedicated plugin."""
