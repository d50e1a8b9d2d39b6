# What release 1.1 added. Never edit this; a later release adds a file of its own.
signatures:
  ksvm_exp.extrapolate:
  - sizes POSITIONAL_OR_KEYWORD
  - errors POSITIONAL_OR_KEYWORD
  - errors_se POSITIONAL_OR_KEYWORD
  - at POSITIONAL_OR_KEYWORD
  ksvm_exp.plan:
  - data POSITIONAL_OR_KEYWORD
  - y POSITIONAL_OR_KEYWORD None
  - target KEYWORD_ONLY None
  - delta KEYWORD_ONLY 0.1
  - label KEYWORD_ONLY None
  - groups KEYWORD_ONLY None
  - ignore KEYWORD_ONLY ()
  - learner KEYWORD_ONLY 'extra_trees'
  - metric KEYWORD_ONLY 'error'
  - sizes KEYWORD_ONLY None
  - trials KEYWORD_ONLY 25
  - seed KEYWORD_ONLY 0
  - n_jobs KEYWORD_ONLY 1
  - out KEYWORD_ONLY None
  - scale KEYWORD_ONLY True
  - reading VAR_KEYWORD
  ksvm_exp.run:
  - words VAR_POSITIONAL
  - keys VAR_KEYWORD
  ksvm_exp.distributions.GaussianLinear:
  - d KEYWORD_ONLY
  - noise KEYWORD_ONLY 1.0
  - signal KEYWORD_ONLY 1.0
  ksvm_exp.distributions.Harmonic:
  - d KEYWORD_ONLY
  - noise KEYWORD_ONLY 0.3
  - degree KEYWORD_ONLY 2
  ksvm_exp.distributions.Rays:
  - d KEYWORD_ONLY
  - noise KEYWORD_ONLY 0.0
  - levels KEYWORD_ONLY 12
  - mass KEYWORD_ONLY 0.2
  - ratio KEYWORD_ONLY 2.5
  ksvm_exp.distributions.Sectors:
  - d KEYWORD_ONLY
  - noise KEYWORD_ONLY 0.0
  - classes KEYWORD_ONLY 3
  ksvm_exp.distributions.Table:
  - label KEYWORD_ONLY None
  - groups KEYWORD_ONLY None
  - ignore KEYWORD_ONLY ()
  - keep KEYWORD_ONLY ()
  - categorical KEYWORD_ONLY ()
  - missing KEYWORD_ONLY ()
  - decimal KEYWORD_ONLY None
  - sep KEYWORD_ONLY None
  - header KEYWORD_ONLY None
  - skip KEYWORD_ONLY None
  - encoding KEYWORD_ONLY None
  - sheet KEYWORD_ONLY None
  - header_rows KEYWORD_ONLY None
  - group_pattern KEYWORD_ONLY None
  - merge KEYWORD_ONLY None
  - d KEYWORD_ONLY 0
  - noise KEYWORD_ONLY 0.0
  - path KEYWORD_ONLY None
  - label_kind KEYWORD_ONLY 'auto'
  - scale KEYWORD_ONLY True
  ksvm_exp.learners.SVM:
  - kernel KEYWORD_ONLY <factory>
  - C KEYWORD_ONLY 100.0
  - solver KEYWORD_ONLY 'native'
  - C_exponent KEYWORD_ONLY 0.0
  ksvm_exp.learners.SVR:
  - kernel KEYWORD_ONLY <factory>
  - C KEYWORD_ONLY 1.0
  - epsilon KEYWORD_ONLY 0.1
  ksvm_exp.learners.KernelRidge:
  - kernel KEYWORD_ONLY <factory>
  - ridge KEYWORD_ONLY 0.1
  ksvm_exp.learners.LeastSquares: []
  ksvm_exp.losses.Multiclass:
  - classes POSITIONAL_OR_KEYWORD 3
  ksvm_exp.losses.Squared: []
  ksvm_exp.losses.ZeroOne: []
  ksvm_exp.distributions.Distribution.best_risk:
  - learner POSITIONAL_OR_KEYWORD
  ksvm_exp.distributions.Distribution.line_disagreement:
  - W POSITIONAL_OR_KEYWORD
  - b POSITIONAL_OR_KEYWORD
  ksvm_exp.distributions.Distribution.exact_risk:
  - learner POSITIONAL_OR_KEYWORD
  ksvm_exp.distributions.Distribution.sample_profile:
  - n POSITIONAL_OR_KEYWORD
  - rng POSITIONAL_OR_KEYWORD
  ksvm_exp.distributions.Distribution.for_trial:
  - rng POSITIONAL_OR_KEYWORD
  ksvm_exp.distributions.Distribution.excess_at:
  - X POSITIONAL_OR_KEYWORD
  - predictions POSITIONAL_OR_KEYWORD
  ksvm_exp.distributions.Distribution.loss: []
  ksvm_exp.kernels.Kernel.rotation_invariant: []
defaults:
  sampler: auto
  also: []
cells:
  distribution=gaussian_linear learner=kernel_ridge: e523214ca95fe7bd
  distribution=harmonic learner=kernel_ridge: 91d07b4fca6e72f2
  distribution=rays: 79fbfbac4e466b3e
  distribution=sectors: 8c7e770c4895e806
  learner=kernel_ridge distribution=harmonic: 91d07b4fca6e72f2
  learner=least_squares distribution=harmonic: 471d88287e5d2619
  learner=ridge distribution=harmonic: d9c821ea2448db6b
  learner=svr distribution=harmonic: 5ce6b976b706be60
  sweep=c_schedule: fb187b2a5d65c523 994f26e4b7a9e706 28ec99fd446afa1f 664b676fe0dc162b b757feefbc0e01e9
    b9ef2a2bf9a2901c d7624801df84daaf ff84e7e29b4ed348
  sweep=double_descent: 2ffaba2d002b0e11 05619db85423fe43
  sweep=rbf_bounded: 6f3685e45b7fd995 81daad0f85b31ffd c9679f0f42a1c81a 16e7da6738323caa f0c31b9800ac4ba7
    833965ab56ea8e9e 849f769722751ef4 809aff04d8c16b7c 73681781f36ecaaa f6fa8b2226a2d7a8
  sweep=spectrum: 518021735db5d93c cef8678d0ed72edd c9e3a3146a1ad3d3 1cf8adfa6ca98d29 a1ceb117ac0cd206
    79b3832575f70bf2 6592f5d859492437 8442a63e04aa0596 245530c198dd62eb d35cef0c7e2445dd 8727a6d50c83f7b4
    739c2b3e74067e6e
  sweep=svr_ridge: e44bfb7e51c94f69 d2a39089074d670b 0d7010e5e2014de3 a5112a555794d7e6 1870db5cd7dc9fa2
    96020d2446de5074
  sweep=width: 72bcf590e29a2b96 6145143fb87ef563 52c4a8f6660ccdb8 1a5769328ab11837 21c2b7e362ae8e2d 8f1192bde261b1a5
    5790d84f79995a6e 34c1264d59ca356c f858e01a14ad2ad7 faeed8f8c2332f91 a56537afb7b687fc 29af9dbfc92ea484
    273b87ec57e1fbc7 d388ecb690534b58 780cf12ffed77262 9475d7f751e82e9d 512f8dfffaf95743 0e28e2b544e47da9
    21efed14373c30a1 e1f1b5d21cbc50c2
  sweep=worst_case: 0a77313bd3f58378 4f3b562698acce59 52d106edd5b89b13 08b53a55cf104245 dacc7dd41feae8d1
    3980ef0133f21123 33695cf2c8e5555e fa41529b63c96ef7 d3c38d477ca8ffb2 cf4e31be1cc54379 8351cecc35c0676b
directories:
  distribution=gaussian_linear learner=kernel_ridge: study-25776901
  distribution=harmonic learner=kernel_ridge: study-cbac4516
  distribution=rays: study-9bebd35a
  distribution=sectors: study-6c575972
  learner=kernel_ridge distribution=harmonic: study-cbac4516
  learner=least_squares distribution=harmonic: study-c00d88a3
  learner=ridge distribution=harmonic: study-b908e84f
  learner=svr distribution=harmonic: study-aafbe9f0
  sweep=c_schedule: c_schedule-36c0c6af
  sweep=double_descent: double_descent-53755b54
  sweep=spectrum: spectrum-f736d09d
  sweep=svr_ridge: svr_ridge-a0bb9e10
  sweep=width: width-322ac460
  sweep=worst_case: worst_case-d923898e
columns:
  curve: distribution kernel learner d n trials mean_risk mean_risk_se risk_q05 risk_q50 risk_q95 mean_train_risk
    mean_n_support failed unconverged best_risk cell predicted_risk prediction
  complexity: distribution kernel learner d eps delta n_star n_low n_high status method best_risk best_risk_source
    trials failed_fits unconverged_fits cell checked_to
  growth: distribution kernel learner d eps delta law range parameter estimate low high status window
    start stop prefactor offset family points fits
  verdicts: distribution kernel learner d eps delta claim verdict exponent low high range headline family
    points
  worst_case: distribution kernel learner d eps delta n_star n_low n_high status distributions cell n_upper
    upper_bound
  search: distribution kernel learner d eps delta n_star n_low n_high status trials round winner at_edge
    best_risk failed_fits unconverged_fits candidate_cell cell
  bracket: distribution kernel learner d side a a_low a_high b b_low b_high largest_miss points status
    cell
plan_fields: n_likely preprocessing plot
plan_columns: gain gain_low gain_high chance
commands:
  calibrate: tables metric learner pilots
  plan: scale group_pattern header_rows merge
