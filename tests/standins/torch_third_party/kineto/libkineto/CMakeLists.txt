# A stand-in for Kineto. Like the real one, it is a static library that brings the CUPTI which PyTorch found.
add_library(kineto STATIC activity.cpp)
if(NOT LIBKINETO_NOCUPTI)
  target_compile_definitions(kineto PRIVATE HAS_CUPTI)
  target_include_directories(kineto PRIVATE ${CUPTI_INCLUDE_DIR} ${CUDA_INCLUDE_DIRS})
  target_link_libraries(kineto ${CUDA_cupti_LIBRARY})
endif()
