# Mitogenomes of 23 penguins, with morphology of 66. The priors are ours.
data: [Penguins_morpho_all.nex, Penguins_Mitogenomes.nex]
taxa: ages.tsv
drop_taxa: [Phoebastria_albatrus]
rename:
  Archaeospheniscus__lowei: Archaeospheniscus_lowei
  Eudyptes_warhamii_Black_Rocks: Eudyptes_warhami
  Marplesornis_novaezealadiae: Marplesornis_novaezealandiae
  Platydyptes_marplesi_(with_Ando_material): Platydyptes_marplesi
  Platydyptes_novaezealandiae_(with_Ando_material): Platydyptes_novaezealandiae
  Pygoscelis_tyreii: Pygoscelis_tyreei
  Taranaki_Penguin_COMPOSITE: Eudyptes_aurora
  Waimanu_tuatahi_(OU,_Zfa,_and_CM_2009): Muriwaimanu_tuatahi
partitions:
  morphology: {file: Penguins_morpho_all.nex, model: Mk+G, coding: variable_mrbayes}
  mitogenome: {file: Penguins_Mitogenomes.nex, model: GTR+G}
clades:
  Eudyptes: {taxa: [Eudyptes_chrysocome, Eudyptes_chrysolophus, Eudyptes_sclateri], monophyly: none}
  Spheniscus: {taxa: [Spheniscus_demersus, Spheniscus_humboldti], monophyly: none}
tree:
  prior: fbd
  root_age: offset_exponential(min=62, mean=68)
  diversification: exponential(rate=10)
  turnover: beta(1, 1)
  fossil_proportion: beta(1, 1)
  extant_fraction: 1
clock:
  model: white_noise
  rate: lognormal(mu=-4.7, sigma=1)
  variance: exponential(rate=37)
