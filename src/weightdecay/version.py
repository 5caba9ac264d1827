"""Versions recorded in every result."""

__version__ = "0.1.0"

# Of the netCDF files. Raise it, and add a migration, when a released file would be misread.
FORMAT_VERSION = 1
