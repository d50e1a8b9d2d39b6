# @package _global_
defaults:
  - override /distribution: [margin]
  - override /kernel: [linear, rbf]

question: Does R²/γ² take the place of d?
distribution:
  margin:
    margin: [0.05, 0.07, 0.1, 0.14, 0.2]
learner:
  svm:
    C: .inf
d: 1000000
eps: 0.1
delta: 0.1
n:
  min: 6
  max: 256
  ratio: 1.2
trials: 200
test_size: 256  # each risk is nearly 0 or nearly ½, so few points tell which
# Its d + 1 points lie in the unit ball too, with R²/γ² = 4d.
also:
  - {distribution: shattered, kernel: linear, d: [8, 16, 32, 64, 128], n: {min: 32, max: 1024}}
