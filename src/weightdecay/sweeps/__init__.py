"""From an experiment's settings to its Dataset, in five steps that `wd.run` and the workflow share.

1. `expand/` turns the experiment into points.
2. `keys.py` names each point by a hash of all that its numbers depend on.
3. `store/` finds the points that have been computed before, and keeps the new ones.
4. `run/` computes the rest.
5. `gather/` arranges them all along the experiment's axes.
"""
