"""Predict problematic internet use in children, and run ensemble methods on any table."""

__version__ = "0.1.0"
