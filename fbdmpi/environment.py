"""The environment variables that fbdmpi sets."""

# What local ranks are told by the process that starts them.
RANKS, STARTED, TERMINAL_WIDTH = "FBDMPI_RANKS", "FBDMPI_STARTED", "FBDMPI_TERMINAL_WIDTH"

# The matrices are tiny, so more threads would only spin. These must be set before NumPy is imported.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
