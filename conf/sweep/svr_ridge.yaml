# @package _global_
defaults:
  - override /distribution: [harmonic]
  - override /kernel: [rbf]
  - override /learner: [kernel_ridge, svr]

question: Under normal noise, does support vector regression need more samples than kernel ridge?
# At this noise, C acts about like a ridge of 0.4/C, so both learners get the same three strengths.
learner:
  kernel_ridge:
    ridge: [0.4, 0.1, 0.025]
  svr:
    C: [1.0, 4.0, 16.0]
d: 4
eps: [0.2, 0.1, 0.05, 0.025]
delta: 0.1
trials: 100
