"""Random scenarios in which the settings meet, and checks of each solver on them against something independent.

`test_net.py` runs a few dozen of each kind. For more, run `python -m net COUNT` in the folder `tests`.
"""
