sweep: null
question: How many samples does this learner need?
d:
- 2
- 2000
eps: 0.3
delta: 0.3
'n':
  min: 4
  max: 16
  ratio: 1.4142135623730951
  values: null
trials: 12
precision: null
max_trials: 20000
test_size: 200
sampler: auto
best_risk: null
seed: 0
n_jobs: 1
cluster: null
figures: false
out: null
distribution:
  halfspace:
    _target_: ksvm_exp.distributions.Halfspace
    noise: 0.0
kernel:
  linear:
    _target_: ksvm_exp.kernels.Linear
learner:
  svm:
    _target_: ksvm_exp.learners.SVM
    C: 100.0
    solver: native
also:
- distribution:
    gaussian_linear:
      _target_: ksvm_exp.distributions.GaussianLinear
      signal: 1.0
      noise: 1.0
  learner:
    least_squares:
      _target_: ksvm_exp.learners.LeastSquares
  d: 6
  eps: 2.0
  'n':
    min: 4
    max: 32
    ratio: 1.4142135623730951
    values: null
- distribution:
    sectors:
      _target_: ksvm_exp.distributions.Sectors
      noise: 0.0
      classes: 3
  kernel:
    rbf:
      _target_: ksvm_exp.kernels.Gaussian
      sigma: ${pow:${d},0.5}
  d: 2
- distribution:
    threshold:
      _target_: ksvm_exp.distributions.Threshold
      noise: 0.0
  learner:
    svm:
      _target_: ksvm_exp.learners.SVM
      C: int(interval(1,3))
      solver: native
  d: 1
