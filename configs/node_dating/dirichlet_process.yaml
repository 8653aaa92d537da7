# Heath (2012): only the fossils' ages are given, and Dirichlet processes group the lags and the branch rates.

data: dna.fasta
partitions:
  dna: {model: HKY+G}

clades:
  Clade_05: {age: hierarchical(min=21.9)}
  Clade_07: {age: hierarchical(min=18.8)}
  Clade_08: {age: hierarchical(min=11.3)}
  Clade_10: {age: hierarchical(min=10.3)}
  Clade_11: {age: hierarchical(min=10.5)}

calibration_hyperprior:
  categories: 2                     # expected among the six lags; or in its place, rule: vague

tree:
  prior: birth_death
  topology: backbone.tre
  root_age: hierarchical(min=37.7)
  diversification: exponential(mean=0.1)
  turnover: uniform(0, 1)
  extant_fraction: 0.106            # 12 of 113 living species
  sampling: random

clock:
  model: dirichlet_process
  categories: 3                     # expected among the 22 branches
