# A weighted portfolio of boosted trees, linear, neural, kernel and forest models.
method: auto
