"""The public functions, one a file. Each command is a thin call of the one with its name."""
