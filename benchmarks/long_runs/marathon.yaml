# Without data proposals are cheapest, and with 60 species 2^32 of them make a little over a million samples a run.
taxa: {
  T0: {age: 0}, T1: {age: 0}, T2: {age: 0}, T3: {age: 0}, T4: {age: 0}, T5: {age: 0},
  T6: {age: 0}, T7: {age: 0}, T8: {age: 0}, T9: {age: 0}, T10: {age: 0}, T11: {age: 0},
  T12: {age: 0}, T13: {age: 0}, T14: {age: 0}, T15: {age: 0}, T16: {age: 0}, T17: {age: 0},
  T18: {age: 0}, T19: {age: 0}, T20: {age: 0}, T21: {age: 0}, T22: {age: 0}, T23: {age: 0},
  T24: {age: 0}, T25: {age: 0}, T26: {age: 0}, T27: {age: 0}, T28: {age: 0}, T29: {age: 0},
  T30: {age: 0}, T31: {age: 0}, T32: {age: 0}, T33: {age: 0}, T34: {age: 0}, T35: {age: 0},
  T36: {age: 0}, T37: {age: 0}, T38: {age: 0}, T39: {age: 0}, T40: {age: 0}, T41: {age: 0},
  T42: {age: 0}, T43: {age: 0}, T44: {age: 0}, T45: {age: 0}, T46: {age: 0}, T47: {age: 0},
  T48: {age: 0}, T49: {age: 0}, T50: {age: 0}, T51: {age: 0}, T52: {age: 0}, T53: {age: 0},
  T54: {age: 0}, T55: {age: 0}, T56: {age: 0}, T57: {age: 0}, T58: {age: 0}, T59: {age: 0}
}
tree:
  prior: fbd
  root_age: uniform(50, 100)
  diversification: exponential(mean=0.05)
  turnover: 0.5
  fossil_proportion: 0.3
  extant_fraction: 0.5
