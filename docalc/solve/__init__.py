"""Untrusted solvers. What they claim, they prove in kernel steps or show with a model."""
