"""The settings that say what to run. They are validated when they are made, and cannot change afterwards.

Start with `scenario.py`, which describes a student, its teacher and its learning rule, and with `run.py`, which says
what every kind of experiment must declare. Nothing here imports a solver or numba, so a config is checked quickly.
"""
