// A stand-in: PyTorch's own headers need no more of Kineto than this type.
#pragma once

namespace libkineto {
enum class ActivityType { CPU_OP, USER_ANNOTATION, CUDA_RUNTIME, CPU_INSTANT_EVENT, PYTHON_FUNCTION };
}
