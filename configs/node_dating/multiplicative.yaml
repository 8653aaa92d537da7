# Calibrations that multiply the birth-death prior, as in BEAST and MrBayes. The topology is inferred.

data: dna.fasta
partitions:
  dna: {model: HKY+G}

clades:                             # each minimum is the oldest fossil within the crown group
  Clade_05:
    taxa: [Species_07, Species_09, Species_10, Species_12]
    age: offset_exponential(min=21.9, mean=30)
  Clade_07:
    taxa: [Species_01, Species_06]
    age: lognormal(mu=1, sigma=1, offset=18.8)
  Clade_08:
    taxa: [Species_03, Species_05, Species_08, Species_11]
    age: gamma(shape=2, rate=0.3, offset=11.3)

tree:
  prior: birth_death
  root_age: uniform(37.7, 120)
  diversification: exponential(mean=0.1)
  turnover: uniform(0, 1)
  extant_fraction: 0.106            # 12 of 113 living species
  sampling: random

clock:
  model: lognormal
  rate: lognormal(mu=-5.8, sigma=1)
  variance: exponential(mean=0.1)
