"""The release. pyproject.toml reads it from here."""

VERSION = "0.2.0"
VERSION_HEADER = "Sagekeeper-Version"
"""Every reply of the API has it."""
