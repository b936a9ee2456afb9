"""Answers from a trained model, by label."""
