# @package _global_
defaults:
  - override /distribution: [parabola]
  - override /kernel: [rbf]

question: Under label noise, which schedule C = 10·N^a makes the excess risk fall fastest?
distribution:
  parabola:
    noise: 0.1
learner:
  svm:
    C: 10.0
    C_exponent: [0.75, 0.5, 0.25, 0.0, -0.25, -0.5, -0.75, -1.0]
d: 2
eps: [0.05, 0.025]
delta: 0.2
n:
  values: [64, 128, 256, 512, 1024, 2048, 4096]
trials: 50
