#include <cublas_v2.h>
#include <cupti.h>

extern "C" int cupti_version() {
    uint32_t version = 0;
    cuptiGetVersion(&version);
    return version;
}

extern "C" int cublas_major() {
    int major = 0;
    cublasGetProperty(MAJOR_VERSION, &major);
    return major;
}
