# Rannala (2016): priors on the time from each node down to its oldest child, which no order of the nodes can distort.

data: dna.fasta
partitions:
  dna: {model: HKY+G}

clades:
  Clade_07:                         # its children are tips, so its wait is its age
    wait: lognormal(mu=1, sigma=1, offset=18.8)
  Clade_10:
    wait: gamma(shape=2, rate=0.5, offset=10.3)

tree:
  prior: waiting_times
  topology: backbone.tre
  wait: exponential(mean=12)        # of every other node

clock:
  model: lognormal
  rate: lognormal(mu=-5.8, sigma=1)
  variance: exponential(mean=0.1)
