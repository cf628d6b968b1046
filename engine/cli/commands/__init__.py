"""One module for each command, holding a Click command of the same name."""
