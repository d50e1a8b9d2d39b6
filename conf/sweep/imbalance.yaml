# @package _global_
defaults:
  - override /distribution: [logit]
  - override /kernel: [linear]
  - override /learner: [svm, logistic]

question: How does N grow as a class gets rare, and do class weights help?
distribution:
  logit:
    prevalence: [0.4, 0.2, 0.1, 0.05, 0.025]
    auc: 0.99
learner:
  svm:
    C: 1.0
    class_weight: [null, balanced]
loss: balanced
d: 8
eps: 0.1
delta: 0.2
n:
  min: 8
  max: 4096
trials: 150
