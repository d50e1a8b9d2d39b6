# Regression: x standard normal, y = signal·x₁ + noise·N(0, 1)
gaussian_linear:
  _target_: ksvm_exp.distributions.GaussianLinear
  signal: 1.0
  noise: 1.0
