# The logistic model with d normal predictors, set by the share of events and the best AUC
logit:
  _target_: ksvm_exp.distributions.Logit
  prevalence: 0.5
  auc: 0.8
