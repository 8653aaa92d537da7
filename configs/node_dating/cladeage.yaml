# CladeAge takes the oldest fossil of each clade from the table. With `prior: fbd` this file uses all 27 instead.

data: dna.fasta
partitions:
  dna: {model: HKY+G}

taxa: fossils.tsv
unlisted_taxa: extant

tree:
  prior: cladeage(diversification=[0.03, 0.09], turnover=[0.25, 0.75], sampling_rate=[0.01, 0.03])
  topology: backbone.tre
  root_age: uniform(0, 240)
  fossil_proportion: uniform(0, 1)  # for the FBD alone
  diversification: exponential(mean=0.1)
  turnover: uniform(0, 1)
  extant_fraction: 0.106            # 12 of 113 living species
  sampling: random

clock:
  model: lognormal
  rate: lognormal(mu=-5.8, sigma=1)
  variance: exponential(mean=0.1)
