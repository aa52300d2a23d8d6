"""Errors, files, paths and progress bars. Nothing here imports the rest of the package."""
