"""The public functions, their reports, and the command line."""
