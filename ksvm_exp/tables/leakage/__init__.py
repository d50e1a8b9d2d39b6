"""Leakage: columns and rows that make a learner look better than it is."""
