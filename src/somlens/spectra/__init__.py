"""Calibrations from spectra."""
