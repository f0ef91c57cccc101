# Imputation by missing share, feature selection, SMOTE-NC, and a stack that designs itself.
method: multilayer_stack
folds: 3
max_rows: 20000
