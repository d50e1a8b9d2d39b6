# @package _global_
defaults:
  - override /distribution: [parabola, orange]
  - override /kernel: [rbf]

question: Off the unit sphere, does a Gaussian kernel with σ = √d make N independent of d?
kernel:
  rbf:
    sigma:
      - 1.0
      - ${pow:${d},0.5}
d: [4, 6, 8]
eps: 0.2
delta: 0.2
trials: 50
# With σ = 1, N grows too steeply to follow far. Only σ = √d goes further.
also:
  - distribution: parabola
    kernel.rbf.sigma: ${pow:${d},0.5}
    d: [16, 32, 64, 128, 256]
  - distribution: orange
    kernel.rbf.sigma: ${pow:${d},0.5}
    d: [16, 32, 64]
