# Regression: (K + ridge·I)⁻¹y with the chosen kernel
kernel_ridge:
  _target_: ksvm_exp.learners.KernelRidge
  ridge: 0.1
