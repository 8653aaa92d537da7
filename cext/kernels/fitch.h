/* Fitch's state sets, one bit a site, laid out [block][state]. */

INLINE words NAME(disjoint)(int states, const words *a, const words *b) {
    words shared = {0};
    UNROLLED for (int s = 0; s < states; s++) shared |= a[s] & b[s];
    return ~shared;
}

INLINE words NAME(joined)(words a, words b, words disjoint) { return (a & b) | (disjoint & (a | b)); }

static TARGET void NAME(fitch_join)(int states, int blocks, const uint64_t *a, const uint64_t *b, uint64_t *out) {
    const words *x = (const words *)a, *y = (const words *)b;
    for (int i = 0; i < blocks * states; i += states) {
        words disjoint = NAME(disjoint)(states, x + i, y + i);
        UNROLLED for (int s = i; s < i + states; s++) ((words *)out)[s] = NAME(joined)(x[s], y[s], disjoint);
    }
}

/* The steps that a subtree adds when it joins the branch between a and b. */
static TARGET int NAME(fitch_misses)(int states, int blocks, const uint64_t *a, const uint64_t *b,
                                     const uint64_t *subtree) {
    const words *x = (const words *)a, *y = (const words *)b, *z = (const words *)subtree;
    int misses = 0;
    for (int i = 0; i < blocks * states; i += states) {
        words disjoint = NAME(disjoint)(states, x + i, y + i), hit = {0};
        UNROLLED for (int s = i; s < i + states; s++) hit |= NAME(joined)(x[s], y[s], disjoint) & z[s];
        for (int lane = 0; lane < BYTES / 8; lane++) misses += __builtin_popcountll(~hit[lane]);
    }
    return misses;
}
