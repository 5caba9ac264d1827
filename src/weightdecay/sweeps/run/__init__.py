"""Computing the points of a sweep. `wd.run` and the jobs of the workflow share this code."""
