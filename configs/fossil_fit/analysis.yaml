# Four fossils as soft minima. `fbdmpi fossil-fit ghost_lineages.tsv --sweep analysis.yaml` dates the tree under each
# of their 15 subsets. The root's prior is in every one.
data: dna.fasta
partitions:
  dna: {model: JC}
clades:
  Alphidae:
    age: soft_minimum(min=15)
  Alphoidea:
    age: soft_minimum(min=44)
  Deltidae:
    age: soft_minimum(min=31)
  Deltoidea:
    age: soft_minimum(min=55)
tree:
  topology: topology.tre
  prior: uniform
  root_age: soft_maximum(max=150)
clock:
  model: strict
  rate: lognormal(mu=-6, sigma=1)
