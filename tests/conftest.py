import os

# The tests run side by side, so threads of BLAS would only compete with one another.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
