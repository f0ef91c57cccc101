# Base models on one part of the rows, and a final model on the rest and their predictions.
method: blend
max_rows: 100000
