// As `make generate` leaves it, for other GPUs than the build's.
#define MAGMA_NVCC_FLAGS "stale"
