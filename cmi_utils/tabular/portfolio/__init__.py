"""A weighted portfolio of bagged models that trains within a time limit."""
