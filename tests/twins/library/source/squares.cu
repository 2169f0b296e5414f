#include <thrust/execution_policy.h>
#include <thrust/functional.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/transform_reduce.h>

template <typename Policy>
static int squares(Policy policy, int n) {
    thrust::counting_iterator<int> first(1);
    return thrust::transform_reduce(policy, first, first + n, thrust::square<int>(), 0, thrust::plus<int>());
}

extern "C" int squares_on_cpu(int n) { return squares(thrust::host, n); }
extern "C" int squares_on_gpu(int n) { return squares(thrust::device, n); }
