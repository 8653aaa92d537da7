# Total-evidence dating of 12 living species and 8 fossils. Copy this file as the start of your own analysis.
# `fbdmpi simulate recipe.yaml` drew the data from this very model, and the true_ files hold the answers.
# Paths are relative to this file, and ages count back from the present. docs/keys.md lists every key.

data: [dna.fasta, morphology.nex]   # joined by taxon name; a taxon may be missing from a file
taxa: fossils.tsv                   # the range of each fossil's age
unlisted_taxa: extant               # taxa that the table does not list are living
time: {unit: Ma}                    # for labels only

partitions:                         # add `sites:` to divide a file, such as 3-.\3 for third codon positions
  dna:
    file: dna.fasta
    model: HKY+G                    # JC, K80, F81, HKY, SYM or GTR, with +G and +I
    kappa: lognormal(mu=1, sigma=0.5)
    frequencies: dirichlet(20)
  morphology:
    file: morphology.nex
    model: Mk+G
    coding: variable                # only characters that vary were recorded

clades:                             # the age of each clade's common ancestor is reported
  Alpha:
    taxa: [Species_02, Species_04, Species_07, Species_09]
    monophyly: extant               # other living species lie outside; fossils may fall anywhere
  Beta:
    taxa: [Species_02, Species_04, Species_09]
    monophyly: none                 # no constraint; `strict` would keep out every other taxon
    # age: offset_exponential(min=30, mean=45)   # a node calibration would go here

tree:
  prior: fbd                        # the fossilized birth-death process
  root_age: uniform(50, 90)
  diversification: lognormal(mu=-3.5, sigma=0.4)   # speciation less extinction, a lineage a Ma
  turnover: beta(2, 2)              # extinction / speciation
  fossil_proportion: beta(2, 4)     # fossil sampling / (extinction + fossil sampling)
  extant_fraction: 0.6              # the share of the group's living species that is in the data
  sampling: random                  # or diversified, if they were chosen to span the deepest splits

clock:
  model: lognormal                  # or strict, white_noise, gamma, autocorrelated
  rate: lognormal(mu=-5.5, sigma=0.5)   # substitutions a site a Ma; the median is exp(mu) = 0.004
  variance: exponential(mean=0.2)   # of the branches' rates, relative to their mean

mcmc:
  until: {ess: 200, asdsf: 0.01}    # sampling stops once the runs agree this well
