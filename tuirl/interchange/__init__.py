"""Import and export of tables in the formats of other programs."""
