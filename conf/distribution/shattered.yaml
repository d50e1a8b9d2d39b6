# The origin and the d unit vectors: the construction behind the lower bound d/(32ε)
shattered:
  _target_: ksvm_exp.distributions.Shattered
  noise: 0.0
  mass: 0.4
  labels: fixed
