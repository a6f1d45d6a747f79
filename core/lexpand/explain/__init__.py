"""Explanations of a passage's score."""
