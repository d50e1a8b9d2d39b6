# Linear regression with a small ridge penalty, for a numeric label
ridge:
  _target_: sklearn.linear_model.Ridge
  alpha: 1.0
