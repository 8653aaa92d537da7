/* Transition matrices, as I + sum of expm1(eigenvalue x time) x projector: exact for the shortest branches too. */

INLINE doubles NAME(expm1_negative)(doubles x) {
    const doubles zero = {0}, floor = zero - 700, rounder = zero + 0x1.8p52;
    words low = x < floor;
    x = (doubles)(((words)x & ~low) | ((words)floor & low));
    doubles shifted = x * 1.4426950408889634 + rounder;
    doubles r = x - (shifted - rounder) * 0.6931471805599453, r2 = r * r, r4 = r2 * r2;
    /* Taylor's series of expm1(r) / r, grouped so that its parts run side by side. */
    doubles first = (1 + r * (1. / 2)) + r2 * (1. / 6 + r * (1. / 24));
    doubles second = (1. / 120 + r * (1. / 720)) + r2 * (1. / 5040 + r * (1. / 40320));
    doubles third = (1. / 362880 + r * (1. / 3628800)) + r2 * (1. / 39916800 + r * (1. / 479001600));
    doubles series = first + r4 * (second + r4 * (third + r4 * (1. / 6227020800)));
    doubles power = (doubles)(((words)shifted - (words)rounder + 1023) << 52);
    return power * (series * r) + (power - 1);
}

INLINE void NAME(transitions_as)(int states, int categories, int modes, const double *exponents, const double *projectors,
                                 double length, double *precise, float *single) {
    typedef float halves __attribute__((vector_size(BYTES / 2), aligned(4), may_alias));
    const int lanes = BYTES / 8, stride = FBD_STRIDE(states), count = categories * modes;
    double decay[FBD_MOST_CATEGORIES * FBD_MOST_STATES + 8];
    for (int i = 0; i < count; i += lanes)
        *(doubles *)(decay + i) = NAME(expm1_negative)(*(const doubles *)(exponents + i) * length);
    const double *identity = projectors + modes * stride;
    for (int c = 0; c < categories; c++)
        for (int i = 0; i < stride; i += lanes) {
            doubles sum = *(const doubles *)(identity + i);
            UNROLLED for (int m = 0; m < modes; m++)
                sum += decay[c * modes + m] * *(const doubles *)(projectors + m * stride + i);
            sum = (doubles)((words)sum & (sum > 0)); /* rounding can leave -1e-17 */
            if (precise) *(doubles *)(precise + c * stride + i) = sum;
            *(halves *)(single + c * stride + i) = __builtin_convertvector(sum, halves);
        }
}

static TARGET void NAME(transitions)(int states, int categories, int modes, const double *exponents,
                                     const double *projectors, double length, double *precise, float *single) {
    if (modes == 1) /* unordered states; any other process has one mode less than states */
        FOR_STATES(states, NAME(transitions_as), categories, 1, exponents, projectors, length, precise, single);
    else if (states == 4)
        NAME(transitions_as)(4, categories, 3, exponents, projectors, length, precise, single);
    else
        NAME(transitions_as)(states, categories, modes, exponents, projectors, length, precise, single);
}
