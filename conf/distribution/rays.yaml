# Ever closer points on each axis: the hardest distribution here for a hard-margin line
rays:
  _target_: ksvm_exp.distributions.Rays
  noise: 0.0
  levels: 12
  mass: 0.2
  ratio: 2.5
