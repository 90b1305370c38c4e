"""Running code that users write: loading it, timing it out and locating its errors."""
