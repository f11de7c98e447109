"""Every scikit-learn class, as a thin shell."""
