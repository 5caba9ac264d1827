"""Fixed points of the equations of motion, their stability, and how they move as a setting changes.

`point`, `branch`, `critical_decay` and `small_eta` each solve one kind of experiment. The first three work on a
`flow.Flow`, which is either the `full` equations or, for the paper's isotropic committee, the `reduced` ones.
"""
