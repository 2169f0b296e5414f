#include <magma_config.h>

extern "C" int magma_dgesv(int n, double* a, double* b);
extern "C" const char* magma_flags();
