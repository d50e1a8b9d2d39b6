# What release 1.2 added. Never edit this; a later release adds a file of its own.
signatures:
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
  - test_precision KEYWORD_ONLY None
  - ordered KEYWORD_ONLY False
  - progress KEYWORD_ONLY None
  - reading VAR_KEYWORD
  ksvm_exp.run:
  - words VAR_POSITIONAL
  - progress KEYWORD_ONLY None
  - keys VAR_KEYWORD
  ksvm_exp.learners.SVM:
  - kernel KEYWORD_ONLY <factory>
  - C KEYWORD_ONLY 100.0
  - solver KEYWORD_ONLY 'native'
  - C_exponent KEYWORD_ONLY 0.0
  - class_weight KEYWORD_ONLY None
  ksvm_exp.learners.SVM.fit_ladder:
  - X POSITIONAL_OR_KEYWORD
  - y POSITIONAL_OR_KEYWORD
  - rungs POSITIONAL_OR_KEYWORD
  - seed POSITIONAL_OR_KEYWORD
  - loss POSITIONAL_OR_KEYWORD ZeroOne()
  ksvm_exp.learners.TunedSVC.fit:
  - X POSITIONAL_OR_KEYWORD
  - y POSITIONAL_OR_KEYWORD
  - sample_weight POSITIONAL_OR_KEYWORD None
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
  - ordered KEYWORD_ONLY None
  - d KEYWORD_ONLY 0
  - noise KEYWORD_ONLY 0.0
  - path KEYWORD_ONLY None
  - label_kind KEYWORD_ONLY 'auto'
  - scale KEYWORD_ONLY True
  ksvm_exp.distributions.Logit:
  - d KEYWORD_ONLY
  - noise KEYWORD_ONLY 0.0
  - prevalence KEYWORD_ONLY 0.5
  - auc KEYWORD_ONLY 0.8
defaults:
  loss: auto
  focus: false
  time_limit: null
cells:
  distribution=logit: 15cbdc3907ef1dd3
  distribution=logit learner=logistic loss=[balanced,log,brier,auc,slope]: 2d9469c46a8d00fc 89d25fd3ed589d1e
    70992e1d428e417d 842d4d2471d14adf a46a0952c870e17d
  learner=boosting: 7ea50e1d2bbdeddb
  learner.svm.class_weight=balanced: 78f94d3c5e3ac4b4
  sweep=capacity: ed030c447f609e50 451af523e8aec6f8 510667afb33a4df1 f930e9ffcd87a745 ce555a840efafe00
    af254a5be3d7c333 80776883977b878b e26873276d945d5c bf674652b2f24b2e 6cdedfe06e456f21 0914efdb817cbb6b
    705013152423d7ff 6a01ddf8bfd05274 0eef25bacb4b4376 0f8487f0f4f28e61
  sweep=clinical: 3d2ade85e27531b4 013d8a8d9559e135 76a855f391ea44dc d9a702633660f3b0 08f006637ca76c48
    181e3f3ad40f5eb5 9a2133c1d0d1371f b1828df66f085a3c 0a11ab084d84dc73 ff9158f4a39b6001
  sweep=imbalance: 4788faa9684ca169 9abf646ada94cbdc 35713523100d7960 ec3dfced2a9f5d32 cfe63a34465c2104
    4678f67f894a6075 de0fbfdc1f15391b 8bede097b0238009 c18ea4080358e4a1 03473c619533476e db23d32317ca30d6
    b5708f03b6148be7 bd3d592561a7ff3c b0f7c6a5ad8fc499 0583245ff9662e65
directories:
  distribution=logit: study-47416155
  distribution=logit learner=logistic loss=[balanced,log,brier,auc,slope]: study-950f1e5c
  learner=boosting: study-75432be3
  learner.svm.class_weight=balanced: study-e020d0e4
  sweep=capacity: capacity-dad26136
  sweep=clinical: clinical-a4e8c64a
  sweep=imbalance: imbalance-68f15420
columns:
  curve: distribution kernel learner d n trials mean_risk mean_risk_se risk_q05 risk_q50 risk_q95 mean_train_risk
    mean_n_support failed unconverged best_risk cell predicted_risk prediction predicted_support mean_margin
  complexity: distribution kernel learner d eps delta n_star n_low n_high status method best_risk best_risk_source
    trials failed_fits unconverged_fits cell checked_to predicted_n prediction
  ratios: distribution kernel learner d eps delta baseline ratio low high status cell baseline_cell at_least
    at_most needs
  search: distribution kernel learner d eps delta n_star n_low n_high status trials round winner at_edge
    best_risk failed_fits unconverged_fits candidate_cell cell near_winner
plan_fields: more_rows at_n_likely test_precision test_rows plans differences
plan_columns: ''
commands:
  calibrate: curves
  plan: ordered test_precision
