"""Turning a solver's arrays into an xarray Dataset, with names, coordinates and attributes."""
