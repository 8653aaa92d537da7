/* The step of engine/priors/lineages.pyx across a gap, eight numbers of lineages at a time. */

#include <string.h>

#define JOIN_LANES 8

typedef double join_vector __attribute__((vector_size(JOIN_LANES * sizeof(double))));

/* weight[k] becomes staying^(k - low) times the sum over c <= most of weight[k + c] C(k + c - 1, c) joining^c.
   The weights must be 0 from high + 1 to high + most + JOIN_LANES. inverse[c] is 1 / c. */
#if defined(__x86_64__) && defined(__GLIBC__)
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static void join_lineages(
    double *weight, const double *inverse, int low, int high, int most, double joining, double staying
) {
    join_vector number, power;
    double stride = 1;
    for (int lane = 0; lane < JOIN_LANES; lane++) {
        number[lane] = low + lane;
        power[lane] = stride;
        stride *= staying;
    }
    for (int k = low; k <= high; k += JOIN_LANES) {
        join_vector total, source, sources = number + (double)most;
        memcpy(&total, weight + k + most, sizeof total);
        for (int joins = most; joins > 0; joins--) { /* Horner's rule */
            sources -= 1;
            memcpy(&source, weight + k + joins - 1, sizeof source);
            total = source + sources * (joining * inverse[joins]) * total;
        }
        total *= power;
        memcpy(weight + k, &total, sizeof total);
        number += JOIN_LANES;
        power *= stride;
    }
}
