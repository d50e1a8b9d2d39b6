# @package _global_
defaults:
  - override /distribution: [margin, radial, halfspace]
  - override /kernel: [rbf]

question: Does a bounded X make an SVM's sample complexity independent of d?
d: [2, 8, 32, 128]
eps: [0.2, 0.14, 0.1, 0.07, 0.05]
delta: [0.2, 0.1, 0.05]
trials: 200
also:
  # Intervals are widest at small d, where trials are cheap.
  - {d: [2, 8], trials: 300}
  # These two cells cost most, and have the narrowest intervals. δ = 0.05 takes 72 trials or more.
  - {distribution: halfspace, d: 32, trials: 100, n: {max: 8192}, replace: true}
  - {distribution: halfspace, d: 128, trials: 72, n: {max: 8192}, replace: true}
  # The curves bend until d is some hundreds, so the verdicts need three points beyond that.
  - distribution: [margin, radial]
    d: [512, 8192, 100000, 1000000]
    eps: [0.2, 0.14, 0.1]
    trials: 100
    n: {max: 1024}
  - {distribution: halfspace, d: [256, 512], eps: 0.2, trials: 72}
