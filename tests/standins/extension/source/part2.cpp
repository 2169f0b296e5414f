#include <vector>
#include <cmath>

double exponential(double x) { return std::exp(std::vector<float>{static_cast<float>(x)}.at(0)); }
