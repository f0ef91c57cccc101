# For rows of readings: summaries, a rule gate, pairwise components and two levels of models.
method: signal_stack
folds: 3
max_rows: 10000
