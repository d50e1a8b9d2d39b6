# @package _global_
defaults:
  - override /distribution: [logit]
  - override /learner: [logistic]

question: How many patients give a calibration slope within 0.15 of 1, with 80% assurance?
distribution:
  logit:
    prevalence: 0.2
    auc: [0.75, 0.8, 0.85]
learner:
  logistic:
    C: .inf  # maximum likelihood, with no penalty
loss: slope
d: [5, 10, 20]
eps: 0.15
delta: 0.2
n:
  min: 64
  max: 32768
trials: 200
also:
  # The example that pmsims publishes. That of samplesizedev is in the grid: d=10, auc=0.85.
  - {d: 20, distribution.logit.prevalence: 0.3, distribution.logit.auc: 0.8}
