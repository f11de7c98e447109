"""Fitting and predicting on Dask."""
