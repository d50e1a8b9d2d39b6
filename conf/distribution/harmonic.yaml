# Regression on the unit sphere: the product of `degree` coordinates, with variance 1, plus noise
harmonic:
  _target_: ksvm_exp.distributions.Harmonic
  degree: 2
  noise: 0.3
