# shellcheck shell=bash
# The Python files and the providers are copied into onnxruntime/ only when the module is linked. Unless that happens
# again, the wheel would hold the old copy of a file that has changed.
rm -rf onnxruntime onnxruntime_pybind11_state.so
cp -a configured onnxruntime
ninja -j "$JOBS"
