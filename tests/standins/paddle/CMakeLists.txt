# A stand-in for PaddlePaddle: its options, log lines, targets and outputs, around a few tiny files.
# No CUDA is compiled. "Finding" CUDA, cuDNN or TensorRT is finding one file.
# ../paddle_upstream.py makes it a git repository, with its submodules and downloads.
cmake_minimum_required(VERSION 3.15)
project(paddle CXX)

option(WITH_GPU "" OFF)
option(WITH_TENSORRT "" OFF)
option(WITH_NV_JETSON "" OFF)
option(WITH_NCCL "" ON)
option(WITH_MKL "" ON)
option(ON_INFER "" OFF)
option(WITH_NVCC_LAZY "" ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

set(PADDLE_VERSION "$ENV{PADDLE_VERSION}")
if(NOT PADDLE_VERSION)
  set(PADDLE_VERSION 0.0.0)
endif()
# As in the real project, the first three fields must be numbers.
string(REPLACE "." ";" fields ${PADDLE_VERSION})
list(GET fields 2 patch)
math(EXPR patch "${patch} + 0")
message(STATUS "Paddle version is ${PADDLE_VERSION}")

if(NOT PY_VERSION MATCHES "^3[.][0-9]+$" OR NOT EXISTS "${PYTHON_INCLUDE_DIR}/Python.h")
  message(FATAL_ERROR "Please input Python version")
endif()
foreach(module pip numpy wheel google.protobuf)
  execute_process(COMMAND ${PYTHON_EXECUTABLE} -c "import importlib.util as u; exit(not u.find_spec('${module}'))"
                  RESULT_VARIABLE absent)
  if(absent)
    message(FATAL_ERROR "python module ${module} is not found")
  endif()
endforeach()
if(WITH_MKL OR (WITH_GPU AND (WITH_NCCL OR NOT WITH_NV_JETSON)))
  message(FATAL_ERROR "MKL, NCCL and -m64 do not exist on a Jetson")
endif()

set(PACKAGE_NAME paddlepaddle)
if(WITH_GPU)
  set(PACKAGE_NAME paddlepaddle-gpu)
  if(NOT EXISTS ${CUDA_TOOLKIT_ROOT_DIR}/bin/nvcc)
    message(FATAL_ERROR "No CMAKE_CUDA_COMPILER could be found")
  endif()
  set(CUDA_VERSION 10.2)
  message(STATUS "CUDA detected: ${CUDA_VERSION}.300")
  set(nvcc ${CUDA_TOOLKIT_ROOT_DIR}/bin/nvcc)
  set(LINUX ON)
  include(cmake/experiments/cuda_module_loading_lazy.cmake OPTIONAL)
  message(STATUS "CUDA compiler: ${nvcc}, version: NVIDIA ${CUDA_VERSION}.300")
  if(NOT CUDA_ARCH_NAME STREQUAL "Manual")
    set(CUDA_ARCH_BIN "53 62 72")
  endif()
  string(REGEX REPLACE "([0-9]+)" "-gencode arch=compute_\\1,code=sm_\\1" flags "${CUDA_ARCH_BIN}")
  message(STATUS "NVCC_FLAGS_EXTRA: ${flags}")
  set(include ${CUDA_TOOLKIT_ROOT_DIR}/include)
  # The architecture's folder below include/ is not searched. The default root, /usr, is left out of the stand-in.
  find_path(CUDNN_INCLUDE_DIR cudnn.h PATHS ${CUDNN_ROOT}/include ${include} NO_DEFAULT_PATH)
  if(NOT CUDNN_INCLUDE_DIR)
    message(FATAL_ERROR "Paddle needs cudnn to compile")
  endif()
  message(STATUS "Current cuDNN header is ${CUDNN_INCLUDE_DIR}/cudnn_version.h Current cuDNN version is v8.0.0.")
  if(WITH_TENSORRT AND EXISTS ${include}/NvInfer.h)
    set(TENSORRT_FOUND ON)
    message(STATUS "Current TensorRT header is ${include}/NvInfer.h. Current TensorRT version is v7.1.3.0")
  elseif(WITH_TENSORRT)
    message(WARNING "TensorRT is disabled. You are compiling PaddlePaddle with option -DWITH_TENSORRT=ON.")
  endif()
endif()

# The operators need both headers, and only the build's order says so.
add_custom_target(third_party COMMAND ${CMAKE_COMMAND} -E touch eigen.h)
if(PADDLE_VERSION VERSION_GREATER_EQUAL 2.6)
  include(cmake/third_party.cmake)
endif()
add_custom_target(framework_proto COMMAND ${CMAKE_COMMAND} -E touch framework.pb.h)
add_subdirectory(paddle/fluid/operators)

# A program that links the operators writes part of the package.
add_executable(eager_generator paddle/fluid/pybind/generator.cc)
target_link_libraries(eager_generator paddle_inference)

configure_file(python/setup.py.in python/setup.py)
configure_file(python/paddle/__init__.py.in python/paddle/__init__.py)
add_custom_target(
  paddle_python ALL
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:paddle_inference> paddle/libpaddle.so
  COMMAND eager_generator paddle/generated.py
  COMMAND sh -c "ulimit -n > ../open-files"
  COMMAND ${PYTHON_EXECUTABLE} setup.py -q bdist_wheel
  WORKING_DIRECTORY python
  VERBATIM)

if(ON_INFER)
  set(dist paddle_inference_install_dir)
  file(WRITE ${CMAKE_BINARY_DIR}/${dist}/version.txt "WITH_GPU: ${WITH_GPU}\nWITH_TENSORRT: ${TENSORRT_FOUND}\n")
  add_custom_target(
    inference_lib_dist
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:paddle_inference> ${dist}/paddle/lib/libpaddle_inference.so)
endif()
