# @package _global_
defaults:
  - override /distribution: [rays]
  - override /kernel: [linear]

question: How many samples does a hard-margin line need, whatever the distribution?
distribution:
  rays:
    mass: auto
learner:
  svm:
    C: .inf
d: [2, 4, 8, 16, 32]
eps: 0.05
delta: [0.1, 0.01]
n:
  min: 16
trials: 1000
also:
  - {d: 8, eps: [0.2, 0.1, 0.025, 0.0125], delta: 0.01}
  - {d: 8, eps: 0.05, delta: [1.0e-4, 1.0e-6]}
  - {distribution: [shattered, halfspace], d: 8, delta: 0.01}
