# Regression: support vector machine with the chosen kernel, and a tube of half-width epsilon
svr:
  _target_: ksvm_exp.learners.SVR
  C: 1.0
  epsilon: 0.1
