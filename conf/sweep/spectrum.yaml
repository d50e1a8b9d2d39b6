# @package _global_
defaults:
  - override /distribution: [harmonic]
  - override /kernel: [rbf]
  - override /learner: [kernel_ridge]

question: Does N grow like d^degree, as the kernel's Mercer spectrum predicts?
distribution:
  harmonic:
    degree: [1, 2]
d: [6, 8, 11, 16, 23, 32]
eps: 0.25
delta: 0.5
trials: 60
