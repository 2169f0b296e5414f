#include "magma.h"

const char* magma_flags() { return MAGMA_NVCC_FLAGS; }
