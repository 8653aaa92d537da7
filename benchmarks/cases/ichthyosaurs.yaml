# Morphology alone, of a group that died out. The priors are ours: the study did not date tips.
data: matrix.nex
taxa: ages.tsv
partitions:
  morphology: {model: Mk+G, coding: variable_mrbayes}
clades:
  Ichthyosauriformes: {all_but: [Hupehsuchus_nanchangensis], monophyly: strict}
  Parvipelvia: {taxa: [Hudsonelpidia_brevirostris, Macgowania_janiceps, Ichthyosaurus_communis], monophyly: none}
  Ophthalmosauridae: {taxa: [Arthropterygius_chrisorum, Ophthalmosaurus_icenicus], monophyly: none}
tree:
  prior: fbd
  root_age: offset_exponential(min=251, mean=260)
  diversification: exponential(rate=10)
  turnover: beta(1, 1)
  fossil_proportion: beta(1, 1)
  extant_fraction: 1
clock:
  model: white_noise
  rate: lognormal(mu=-4.5, sigma=1)
  variance: exponential(rate=10)
