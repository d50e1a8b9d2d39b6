# What release 1.0 made public. Never edit this; a later release adds a file of its own.
signatures:
  ksvm_exp.InputError: []
  ksvm_exp.RunError: []
  ksvm_exp.__version__: []
  ksvm_exp.load: [directory POSITIONAL_OR_KEYWORD, eps KEYWORD_ONLY None, delta KEYWORD_ONLY None]
  ksvm_exp.plan: [data POSITIONAL_OR_KEYWORD, y POSITIONAL_OR_KEYWORD None, target KEYWORD_ONLY None,
    delta KEYWORD_ONLY 0.1, label KEYWORD_ONLY None, groups KEYWORD_ONLY None, ignore KEYWORD_ONLY (),
    learner KEYWORD_ONLY 'extra_trees', metric KEYWORD_ONLY 'error', sizes KEYWORD_ONLY None, trials KEYWORD_ONLY
      25, seed KEYWORD_ONLY 0, n_jobs KEYWORD_ONLY 1, out KEYWORD_ONLY None, reading VAR_KEYWORD]
  ksvm_exp.run: [words VAR_POSITIONAL]
  ksvm_exp.kernels.Constant: [value POSITIONAL_OR_KEYWORD 1.0]
  ksvm_exp.kernels.Exp: [kernel POSITIONAL_OR_KEYWORD]
  ksvm_exp.kernels.FunctionKernel: [function POSITIONAL_OR_KEYWORD, pairwise POSITIONAL_OR_KEYWORD False]
  ksvm_exp.kernels.Gaussian: [sigma POSITIONAL_OR_KEYWORD 1.0, unknown VAR_KEYWORD]
  ksvm_exp.kernels.Kernel: []
  ksvm_exp.kernels.Laplacian: [sigma POSITIONAL_OR_KEYWORD 1.0, unknown VAR_KEYWORD]
  ksvm_exp.kernels.Linear: []
  ksvm_exp.kernels.Mapped: [kernel POSITIONAL_OR_KEYWORD, feature_map POSITIONAL_OR_KEYWORD]
  ksvm_exp.kernels.Matern: [sigma POSITIONAL_OR_KEYWORD 1.0, nu POSITIONAL_OR_KEYWORD 1.5, unknown VAR_KEYWORD]
  ksvm_exp.kernels.Monomials: [degree POSITIONAL_OR_KEYWORD 3]
  ksvm_exp.kernels.Normalized: [kernel POSITIONAL_OR_KEYWORD]
  ksvm_exp.kernels.Polynomial: [degree POSITIONAL_OR_KEYWORD 3]
  ksvm_exp.kernels.Power: [kernel POSITIONAL_OR_KEYWORD, exponent POSITIONAL_OR_KEYWORD 2]
  ksvm_exp.kernels.Product: [left POSITIONAL_OR_KEYWORD, right POSITIONAL_OR_KEYWORD]
  ksvm_exp.kernels.Scaled: [kernel POSITIONAL_OR_KEYWORD, factor POSITIONAL_OR_KEYWORD 1.0]
  ksvm_exp.kernels.ScaledMonomials: [degree POSITIONAL_OR_KEYWORD 3]
  ksvm_exp.kernels.SquareFirst: []
  ksvm_exp.kernels.Sum: [left POSITIONAL_OR_KEYWORD, right POSITIONAL_OR_KEYWORD]
  ksvm_exp.kernels.check_mercer: [kernel POSITIONAL_OR_KEYWORD, X POSITIONAL_OR_KEYWORD, max_points KEYWORD_ONLY
      2000]
  ksvm_exp.kernels.find_counterexample: [kernel POSITIONAL_OR_KEYWORD, 'd KEYWORD_ONLY (1, 2, 3, 5, 10)',
    bounds KEYWORD_ONLY None, seed KEYWORD_ONLY 0]
  ksvm_exp.kernels.mercer_spectrum: [kernel POSITIONAL_OR_KEYWORD, distribution POSITIONAL_OR_KEYWORD
      'normal', d KEYWORD_ONLY 1, bounds KEYWORD_ONLY None, n KEYWORD_ONLY 1000, seed KEYWORD_ONLY 0]
  ksvm_exp.svm.KernelSVC: [kernel POSITIONAL_OR_KEYWORD None, C KEYWORD_ONLY 1.0, class_weight KEYWORD_ONLY
      None, decision_function_shape KEYWORD_ONLY 'ovr', break_ties KEYWORD_ONLY False]
  ksvm_exp.svm.KernelSVR: [kernel POSITIONAL_OR_KEYWORD None, C KEYWORD_ONLY 1.0, epsilon KEYWORD_ONLY
      0.1]
  ksvm_exp.svm.plot_boundary: [model POSITIONAL_OR_KEYWORD, X POSITIONAL_OR_KEYWORD, y POSITIONAL_OR_KEYWORD,
    ax POSITIONAL_OR_KEYWORD None]
  ksvm_exp.distributions.Ball: [d KEYWORD_ONLY, noise KEYWORD_ONLY 0.0]
  ksvm_exp.distributions.Distribution: [d KEYWORD_ONLY, noise KEYWORD_ONLY 0.0]
  ksvm_exp.distributions.Halfspace: [d KEYWORD_ONLY, noise KEYWORD_ONLY 0.0]
  ksvm_exp.distributions.Margin: [d KEYWORD_ONLY, noise KEYWORD_ONLY 0.0, margin KEYWORD_ONLY 0.1]
  ksvm_exp.distributions.Orange: [d KEYWORD_ONLY 4, noise KEYWORD_ONLY 0.0]
  ksvm_exp.distributions.Parabola: [d KEYWORD_ONLY, noise KEYWORD_ONLY 0.0]
  ksvm_exp.distributions.Radial: [d KEYWORD_ONLY, noise KEYWORD_ONLY 0.0]
  ksvm_exp.distributions.Shattered: [d KEYWORD_ONLY, noise KEYWORD_ONLY 0.0, mass KEYWORD_ONLY 0.4, labels
      KEYWORD_ONLY 'fixed']
  ksvm_exp.distributions.Threshold: [d KEYWORD_ONLY 1, noise KEYWORD_ONLY 0.0]
  ksvm_exp.learners.SVM: [kernel KEYWORD_ONLY <factory>, C KEYWORD_ONLY 100.0, solver KEYWORD_ONLY 'native']
  ksvm_exp.learners.TunedSVC: ['Cs KEYWORD_ONLY (1, 10, 100)', 'widths KEYWORD_ONLY (0.5, 1, 2, 4)', folds
      KEYWORD_ONLY 3]
  ksvm_exp.distributions.Distribution.sample_inputs: [n POSITIONAL_OR_KEYWORD, rng POSITIONAL_OR_KEYWORD]
  ksvm_exp.distributions.Distribution.bayes_rule: [X POSITIONAL_OR_KEYWORD]
  ksvm_exp.distributions.Distribution.flip_probability: [X POSITIONAL_OR_KEYWORD]
  ksvm_exp.distributions.Distribution.sample: [n POSITIONAL_OR_KEYWORD, rng POSITIONAL_OR_KEYWORD]
  ksvm_exp.distributions.Distribution.bayes_risk: []
  ksvm_exp.distributions.Distribution.radius: []
  ksvm_exp.distributions.Distribution.boundary_degree: []
  ksvm_exp.distributions.Halfspace.line_disagreement: [W POSITIONAL_OR_KEYWORD, b POSITIONAL_OR_KEYWORD]
  ksvm_exp.distributions.Halfspace.separation: []
  ksvm_exp.distributions.Halfspace.scores_lines: []
  ksvm_exp.distributions.Halfspace.risk_from: [disagreement POSITIONAL_OR_KEYWORD]
  ksvm_exp.distributions.Halfspace.best_line_disagreement: []
  ksvm_exp.distributions.Halfspace.svm_line_risk: []
  ksvm_exp.distributions.Shattered.for_trial: [rng POSITIONAL_OR_KEYWORD]
  ksvm_exp.distributions.Shattered.atom_points: [atoms POSITIONAL_OR_KEYWORD]
  ksvm_exp.distributions.Shattered.atoms_of: [X POSITIONAL_OR_KEYWORD]
  ksvm_exp.distributions.Shattered.atom_disagreement: [positive POSITIONAL_OR_KEYWORD]
  ksvm_exp.distributions.Shattered.atom_labels: []
  ksvm_exp.distributions.Shattered.atom_masses: []
  ksvm_exp.distributions.Threshold.curve_disagreement: [predict POSITIONAL_OR_KEYWORD]
  ksvm_exp.kernels.Kernel.gram: [X POSITIONAL_OR_KEYWORD, Z POSITIONAL_OR_KEYWORD]
  ksvm_exp.kernels.Kernel.__call__: [X POSITIONAL_OR_KEYWORD, Z POSITIONAL_OR_KEYWORD None]
  ksvm_exp.kernels.Kernel.diagonal: [X POSITIONAL_OR_KEYWORD]
  ksvm_exp.kernels.Kernel.features: [X POSITIONAL_OR_KEYWORD]
  ksvm_exp.kernels.Kernel.n_features: [d POSITIONAL_OR_KEYWORD]
  ksvm_exp.kernels.Kernel.formula: []
  ksvm_exp.kernels.Kernel.get_params: [deep POSITIONAL_OR_KEYWORD True]
  ksvm_exp.kernels.Kernel.set_params: [changes VAR_KEYWORD]
  ksvm_exp.kernels.Kernel.known_valid: []
  ksvm_exp.kernels.Kernel.universal: []
  ksvm_exp.kernels.Kernel.polynomial_degree: []
  ksvm_exp.svm.KernelSVC.fit: [X POSITIONAL_OR_KEYWORD, y POSITIONAL_OR_KEYWORD, sample_weight POSITIONAL_OR_KEYWORD
      None]
  ksvm_exp.svm.KernelSVC.predict: [X POSITIONAL_OR_KEYWORD]
  ksvm_exp.svm.KernelSVC.decision_function: [X POSITIONAL_OR_KEYWORD]
  ksvm_exp.svm.KernelSVC.score: [X POSITIONAL_OR_KEYWORD, y POSITIONAL_OR_KEYWORD, sample_weight POSITIONAL_OR_KEYWORD
      None]
  ksvm_exp.svm.KernelSVR.fit: [X POSITIONAL_OR_KEYWORD, y POSITIONAL_OR_KEYWORD, sample_weight POSITIONAL_OR_KEYWORD
      None]
  ksvm_exp.svm.KernelSVR.predict: [X POSITIONAL_OR_KEYWORD]
  ksvm_exp.svm.KernelSVR.score: [X POSITIONAL_OR_KEYWORD, y POSITIONAL_OR_KEYWORD, sample_weight POSITIONAL_OR_KEYWORD
      None]
  ksvm_exp.learners.SVM.fit_ladder: [X POSITIONAL_OR_KEYWORD, y POSITIONAL_OR_KEYWORD, rungs POSITIONAL_OR_KEYWORD,
    seed POSITIONAL_OR_KEYWORD]
  ksvm_exp.learners.SVM.hard_margin: []
  ksvm_exp.learners.SVM.linear: []
  ksvm_exp.learners.SVM.degree: []
  ksvm_exp.learners.SVM.universal: []
  ksvm_exp.learners.TunedSVC.fit: [X POSITIONAL_OR_KEYWORD, y POSITIONAL_OR_KEYWORD]
  ksvm_exp.learners.TunedSVC.predict: [X POSITIONAL_OR_KEYWORD]
defaults:
  sweep: null
  question: How many samples does this learner need?
  d: auto
  eps: [0.2, 0.1, 0.05]
  delta: [0.2, 0.1, 0.05]
  n: {min: 4, max: 4096, ratio: 1.4142135623730951, values: null}
  trials: 200
  precision: null
  max_trials: 20000
  test_size: auto
  best_risk: null
  seed: 0
  n_jobs: -1
  cluster: null
  figures: true
  out: null
  distribution:
    halfspace: {_target_: ksvm_exp.distributions.Halfspace, noise: 0.0}
  kernel:
    rbf: {_target_: ksvm_exp.kernels.Gaussian, sigma: 1.0}
  learner:
    svm: {_target_: ksvm_exp.learners.SVM, C: 100.0, solver: native}
cells: {sweep=augmentation: 683b6250263a376b 4eff2daaf7338f01 44f3c066cdd417ca ffd94bb004776460 3ab7619ca72e33ed
    55b441dc75379f42 bb41a7601b08b83b adb4602e13e7ce7d, sweep=confidence: ab949af786f67f49, sweep=curse: ede0d7d763836b27
    1f4817385f78dcb5 2ec8daadd4bebf42 f8e5208657d77f76 85da73c0c93bf38c 9b6aeab7de9c6096, sweep=kernels: 3c3aa77994d0c917
    e6cb67d1ebadbe60 920b4e313c66f7e7, sweep=linear_bound: b716dffb248834b3 4c7b45a32553f843 0c2390c2a04be6e0
    a0b5887c7e4d2bff, sweep=lower_bound: ba0d4d400a43afb3 cf4e31be1cc54379 1ff1596b354aea7c 3aa6b170768f4c06
    f505f8565f327b3f 08b5a8da92e1a689 cb93f6fef1a53dbf e501dce032b17690 a7e013c128b27471 18725ccb45fd42c7
    69d9c440aad5db8c f91f2cec9c9f20f1, sweep=margin: 5cc247551e8ac902 2a99ff4cadae9781 8fbd2a93fcc0364b
    bfd06e65a9107dd1 04bee665f6a53a75 9294ab8cf14e932c d1ea14b7774cbd9e 5ee463eb2f27099e bdb8351af29be8a5
    36ff4bca507274d8 decff5a1749ac245 263ca530dc95b913 bb224dd824b84190 7c08f70eec787d01 52f34fbf89d84ce2
    1df57bc94584fb9b c584af0e2c1f4572 7aae7c1621658ad4 df4c3a5af6647fbc a44bbd79f1005d2b 1af059c63b0a8cfe
    14383c3271ab6885 97dd1022c3ac370a ed181bdea6aed2ea e68e084ca4310b6a de8bb6821670a2d6 0739ae9fd7aa9233
    a257eee959b570e6 1a5642c89d18468a 20d7d868eafc0994, sweep=noise: d5e4e56a67064bf5 eb09a711566a3810
    c86d712414723cf2 4e796bcb1cc73476 217b0ac7b5930cdf 0e3612e8a46be65c, sweep=orange: 9ca0ddc7444b10b7
    273e105796bed3d2 7e56ed828f5881cb 545b82a64d163fd2 0b56f13c15e62743 b438ae128e0433c6 81a07caf0d6b06f5
    3465fda2baabea1f c52964a7955367b0 36c57a5bd17bc623 d47d9cbbf03c0be7 388ec04b2faed911 0ac358bc28e0c246
    c49ecc4545281004 030e0a15545eca2a e0172e23f3a598f5 a0b0391bd9f42f70 eb1794aa4121bdb8 b0b1c6b5d6e3be63
    864ad9b425fb306f ccab13ee10510fa7 d8c689c200f6ebeb 005a270f9fad22b0 213174b0517dad03 58b5e06d118122d6
    64dd75b1d871fccf f8deee6198fb6ded ea0789f8ea10a93c c255710b1c7b3fd1 e909e161aba8f109 f11eec7eae56334c
    9b45329e9c9c6168 6c274ae00295a2e2 c3d8bb02f15db685 9719493227539a81 26480e979843cc95 e908e60be3a360af
    b7d8f6bcf7bf4435 5bf887c5814062cb 2c0130689d091a31 90376ce181f712d0 bf56bab674325f1c 9163f167a0c32174
    9dc9553d14d94ac8 09b695763d423429 989c2b5f095f4bdc 5fe49fdc1be2ea1b bbf3ff4c37c79a57 c0d9ec2e48857cb8
    4998da1990a4df31 21b1d93056c97f79 3ec2320e29c3c81b 5a100bbcd417bb28 68057f9b3c8ad6ba 2b32f00681e3cb0b
    c3fb48ea82c797d9, sweep=rbf_bounded: 0ccbc536bbe0cfd7 ed386dc8293c0acb 72657137a6172473 61ee66302bcd9ec5
    56708b549f235d2d 17d4a13af963528d fcd0fdcd6033f1fb 1a87cb8eefe226ed bbefacb0f37ab745 479553dc8f946c78
    eab377aafdbafd02 b771fc9853d354a8, sweep=smoke: bbefacb0f37ab745 d1ab4df9d6d495f8, distribution=ball: ede0d7d763836b27,
  distribution=halfspace: bbefacb0f37ab745, distribution=margin: 0ccbc536bbe0cfd7, distribution=orange: 5790d84f79995a6e,
  distribution=parabola: bf83d4bd88f99ae2, distribution=radial: 56708b549f235d2d, distribution=shattered: d38bbfdf29fcd362,
  distribution=threshold: 3be33b644e90a2bf, kernel=laplacian: 50dfa20a097d6490, kernel=linear: dd23995d8da45c87,
  kernel=matern: 2b66663a9c15e3da, kernel=monomials: dcab4d9f3a2e1db6, kernel=poly: 65b01d0ed2b756df,
  kernel=rbf: bbefacb0f37ab745, kernel=square_first: 10f52b4d559daa67, learner=extra_trees: ffcee694819faf67,
  learner=forest: d3984256a6993bde, learner=knn: dc78a89fae2c839a, learner=logistic: c78b18f8ef6af767,
  learner=perceptron: 84386d5d2b7b484e, learner=svm: bbefacb0f37ab745, learner=svm_cv: 3ad1b2a5e193142c}
directories: {sweep=augmentation: augmentation-eadf8a26, sweep=confidence: confidence-5ced4d4b, sweep=curse: curse-104d397e,
  sweep=kernels: kernels-146e2507, sweep=linear_bound: linear_bound-8185f210, sweep=lower_bound: lower_bound-05cc159a,
  sweep=margin: margin-37b902f3, sweep=noise: noise-e571ece1, sweep=orange: orange-8e9596b7, sweep=rbf_bounded: rbf_bounded-8bf64a3d,
  sweep=smoke: smoke-552d7f53, distribution=ball: study-3c734381, distribution=halfspace: study-773b6669,
  distribution=margin: study-2586fd48, distribution=orange: study-15e1c69b, distribution=parabola: study-c0d4093d,
  distribution=radial: study-6a1d1c32, distribution=shattered: study-ec2bf7b3, distribution=threshold: study-afb7e532,
  kernel=laplacian: study-8692e617, kernel=linear: study-88d1b70f, kernel=matern: study-c559e373, kernel=monomials: study-88542e56,
  kernel=poly: study-b9d80895, kernel=rbf: study-773b6669, kernel=square_first: study-5f6fb5ad, learner=extra_trees: study-5dd8464f,
  learner=forest: study-8ee001cf, learner=knn: study-78f97f37, learner=logistic: study-3eb8ca54, learner=perceptron: study-de2d1e63,
  learner=svm: study-773b6669, learner=svm_cv: study-0340e90a}
columns: {trials: distribution kernel learner d trial n risk risk_se train_risk n_support status gap margin
    test_size error excess cell, curve: distribution kernel learner d n trials mean_risk mean_risk_se
    risk_q05 risk_q50 risk_q95 mean_train_risk mean_n_support failed unconverged best_risk cell, tail: distribution
    kernel learner d n eps trials failures p p_low p_high method raw_failures cell, complexity: distribution
    kernel learner d eps delta n_star n_low n_high status method best_risk best_risk_source trials failed_fits
    unconverged_fits cell, growth: distribution kernel learner d eps delta law range parameter estimate
    low high status window start stop prefactor offset family, verdicts: distribution kernel learner d
    eps delta claim verdict exponent low high range headline family, bounds: distribution kernel learner
    d eps delta bound side kind n_bound ratio ratio_low ratio_high status statement source cell, ratios: distribution
    kernel learner d eps delta baseline ratio low high status cell baseline_cell, worst_case: distribution
    kernel learner d eps delta n_star n_low n_high status distributions cell}
plan_fields: question answer status n_star n_low n_high level target delta metric learner source read_as
  rows label classes features categorical ignored ignored_because groups baseline_error measured_up_to
  gains power_law fits first_error warnings options command fingerprint versions curve directory
plan_columns: n kind trials one_class unconverged failed observed_error mean_error mean_error_low mean_error_high
  quantile quantile_low quantile_high
commands: {figures: eps delta best_risk, compare: out eps delta, lecture: out, calibrate: repeats problems
    seed n_jobs out, list: --config-dir, mercer: d low high points distribution pairwise seed, plan: target
    delta metric sizes trials seed label groups ignore keep categorical missing decimal sep header skip
    encoding sheet learner kernel n_jobs out}
