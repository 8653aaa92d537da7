# MCMCtree's soft bounds and skewed densities, with the other ages conditional on the calibrated ones.

data: dna.fasta
partitions:
  dna: {model: HKY+G}

clades:                             # labelled nodes of the topology
  Clade_05:
    age: soft_minimum(min=21.9, p=0.1, c=0.5, lower_tail=0.01)
  Clade_07:
    age: skew_t(location=18.8, scale=3, shape=10, df=4)
  Clade_08:
    age: soft_uniform(min=11.3, max=25)
  Clade_10:
    age: skew_normal(location=10.3, scale=5, shape=8)

tree:
  prior: birth_death
  calibrations: conditional         # needs a fully resolved topology
  topology: backbone.tre
  root_age: soft_maximum(max=120)
  diversification: exponential(mean=0.1)
  turnover: uniform(0, 1)
  extant_fraction: 0.106            # 12 of 113 living species
  sampling: random

clock:
  model: lognormal
  rate: lognormal(mu=-5.8, sigma=1)
  variance: exponential(mean=0.1)
