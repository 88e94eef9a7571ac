"""Preregistered studies, and the scoring of question banks."""
