# Draws the data of this folder: fbdmpi simulate recipe.yaml --out DIR
# Every parameter comes from the prior that analysis.yaml gives it. docs/simulate.md lists the keys.
seed: 1
tree:
  root_age: uniform(50, 90)
  diversification: lognormal(mu=-3.5, sigma=0.4)
  turnover: beta(2, 2)
  fossil_proportion: beta(2, 4)
  extant_fraction: 0.6
require: {extant: 12, fossils: 8, extant_root: true}
fossils:
  stage: 4                          # an age is known to a stage of 4 Ma
  preserved: 0.7                    # the share of a fossil's characters that can be scored
clades: [Alpha, Beta]
partitions:
  dna:
    sites: 900
    model: HKY+G
    kappa: lognormal(mu=1, sigma=0.5)
    frequencies: dirichlet(20)
  morphology: {sites: 70, model: Mk+G}
clock:
  model: lognormal
  rate: lognormal(mu=-5.5, sigma=0.5)
  variance: exponential(mean=0.2)
analysis:
  clades: {Alpha: {monophyly: extant}}
