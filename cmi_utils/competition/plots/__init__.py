"""The notebooks' plots. Each function returns a figure, and none computes a result."""
