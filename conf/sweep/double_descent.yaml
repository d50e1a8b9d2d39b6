# @package _global_
defaults:
  - override /distribution: [gaussian_linear]
  - override /learner: [least_squares]

question: Can more samples hurt? Does least squares peak at N = d, as its exact law says?
distribution:
  gaussian_linear:
    signal: [0.3, 3.0]
d: 50
eps: [1.0, 0.5, 0.25]
delta: [0.1, 0.01]
n:
  ratio: 1.2
trials: 1000
