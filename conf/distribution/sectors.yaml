# Several classes: equal sectors of the (x₁, x₂) plane on the unit sphere, d ≥ 2
sectors:
  _target_: ksvm_exp.distributions.Sectors
  noise: 0.0
  classes: 3
