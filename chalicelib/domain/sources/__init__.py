"""Artifacts, image tags and packages that change under their names."""
