"""Game-specific controllers, views and text."""
