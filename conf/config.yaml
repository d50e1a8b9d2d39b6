defaults:
  - _self_
  - distribution: [halfspace]
  - kernel: [rbf]
  - learner: [svm]
  - sweep@_global_: null

question: How many samples does this learner need?
d: auto
loss: auto
eps: [0.2, 0.1, 0.05]
delta: [0.2, 0.1, 0.05]
n:
  min: 4
  max: 4096
  ratio: 1.4142135623730951
  values: null
trials: 200
precision: null
max_trials: 20000
focus: false
test_size: auto
sampler: auto
best_risk: null
seed: 0
time_limit: null
n_jobs: -1
cluster: null
figures: true
out: null
also: []
