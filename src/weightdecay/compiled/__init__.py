"""The tools that compiled code is written with. Nothing here knows of the model.

To write a kernel, use `jit` for the decorators, `lanes` for arithmetic on eight numbers at once, `elementary` for
special functions, `sampling` for random numbers, and `hooks` to call a function that is chosen at run time. The other
modules implement these.
"""
