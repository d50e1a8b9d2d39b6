"""The fast solver. variables.py states the dual problem, and dual.py has the main loop."""
