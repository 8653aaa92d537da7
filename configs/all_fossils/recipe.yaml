# Draws the data of this folder: fbdmpi simulate recipe.yaml --out DIR
# A smaller group of the kind that Matschiner (2019) studied. docs/simulate.md lists the keys.
seed: 1
tree:
  root_age: 90
  diversification: 0.06
  turnover: 0.5
  fossil_proportion: 0.15
require:
  species: [1500, 2000]             # alive today
  extant: 20                        # of which these are chosen at random
  extant_root: true
fossils:
  placement: stem                   # no characters: only an age and the clade in whose stem it lies
partitions:
  dna: {sites: 1000, model: HKY+G, kappa: 4, shape: 0.5, frequencies: [0.3, 0.2, 0.2, 0.3]}
clock: {model: lognormal, rate: 0.002, variance: 0.2}
