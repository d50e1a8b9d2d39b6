# The rows of a file of yours: give distribution.table.path=FILE
table:
  _target_: ksvm_exp.distributions.Table
  path: null
  label: null
