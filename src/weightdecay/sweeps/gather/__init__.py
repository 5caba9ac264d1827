"""Gathering the computed points of an experiment into one Dataset or netCDF file."""
