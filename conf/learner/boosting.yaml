# scikit-learn's histogram gradient boosting, for classes and for numbers
boosting:
  _target_: ksvm_exp.learners.estimator.Boosting
  max_iter: 100
  learning_rate: 0.1
