# @package _global_
defaults:
  - override /distribution: [shattered]
  - override /kernel: [linear]

question: On the distribution behind the lower bound, does N lie between the lower and the upper bounds?
distribution:
  shattered:
    mass: auto
learner:
  svm:
    C: .inf
d: [8, 32, 128, 512]
eps: [0.1, 0.05, 0.025]
delta: 0.01
n:
  min: 16
  max: 16384
trials: 500
precision: 0.05
