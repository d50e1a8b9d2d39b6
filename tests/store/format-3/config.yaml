sweep: null
question: How many samples does this learner need?
d: 2
loss:
- log
- auc
eps: 0.02
delta: 0.3
'n':
  min: 8
  max: 256
  ratio: 2
  values: null
trials: 16
precision: null
max_trials: 20000
focus: true
test_size: auto
sampler: auto
best_risk: null
seed: 0
time_limit: null
n_jobs: 1
cluster: null
figures: false
out: null
distribution:
  logit:
    _target_: ksvm_exp.distributions.Logit
    prevalence: 0.5
    auc: 0.8
kernel:
  rbf:
    _target_: ksvm_exp.kernels.Gaussian
    sigma: 1.0
learner:
  logistic:
    _target_: sklearn.linear_model.LogisticRegression
    C: 1.0
    max_iter: 1000
also: []
