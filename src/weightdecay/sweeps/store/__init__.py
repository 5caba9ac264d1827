"""The store of computed points, which makes a sweep incremental: no point is computed twice."""
