# Tukey's filter, SMOTE-NC, and a soft vote of two forests and four XGBoosts.
method: soft_vote
folds: 3
max_rows: 20000
