# Draws the data of this folder: fbdmpi simulate recipe.yaml --out DIR
seed: 1
tree:
  root_age: 60
  diversification: 0.06
  turnover: 0.5
  fossil_proportion: 0.25
require:
  species: [100, 200]               # alive today
  extant: 12                        # of which these are chosen at random
  extant_root: true
fossils:
  placement: stem
partitions:
  dna: {sites: 1000, model: HKY+G, kappa: 4, shape: 0.5, frequencies: [0.3, 0.2, 0.2, 0.3]}
clock: {model: lognormal, rate: 0.003, variance: 0.1}
