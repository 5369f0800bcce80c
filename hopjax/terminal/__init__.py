"""Playing in the terminal, and text for it."""
