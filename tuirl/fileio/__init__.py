"""File system access: paths, atomic writes and `.npz` archives."""
