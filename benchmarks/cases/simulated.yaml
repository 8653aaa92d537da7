# The model that the data are simulated under. The benchmark adds the sites and a few clades to report.
data: matrix.nex
taxa: ages.tsv
unlisted_taxa: extant
tree:
  prior: fbd
  root_age: offset_exponential(min=80, mean=110)
  diversification: exponential(rate=10)
  turnover: beta(1, 1)
  fossil_proportion: beta(1, 1)
  extant_fraction: 0.5
clock:
  model: white_noise
  rate: lognormal(mu=-5.8, sigma=0.5)
  variance: exponential(rate=100)
