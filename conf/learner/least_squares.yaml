# Regression: least squares with no intercept; the shortest w where N < d
least_squares:
  _target_: ksvm_exp.learners.LeastSquares
