cmake_minimum_required(VERSION 3.18)
project(squares CXX CUDA)
find_package(CUDAToolkit REQUIRED)
find_library(CUPTI cupti HINTS ${CUDAToolkit_LIBRARY_DIR} REQUIRED)
add_library(squares SHARED squares.cu versions.cpp)
target_link_libraries(squares PRIVATE CUDA::cudart CUDA::cublas ${CUPTI})
# What must not reach a board: the folder of the driver's stub, and one of the build's own.
set_target_properties(squares PROPERTIES
    CUDA_RUNTIME_LIBRARY Shared
    INSTALL_RPATH "$ORIGIN;${CUDAToolkit_LIBRARY_DIR}/stubs;${CMAKE_BINARY_DIR}")
install(TARGETS squares DESTINATION lib)
