"""From arguments, YAML files and Python objects to a typed config, and from that to objects.

Start at `study.read_config`. It parses the arguments (overrides.py, from_python.py), lays them over
the YAML files (compose.py, files.py), and types the result (settings.py, parameters.py).
"""
