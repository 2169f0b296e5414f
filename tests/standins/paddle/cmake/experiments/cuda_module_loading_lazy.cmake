# As in 2.4 and 2.5, no switch turns this off. paddle_upstream.py adds the later one, and removes the file before 2.3.
if(LINUX)
  if(ON_INFER AND CUDA_VERSION VERSION_LESS 11.7)
    set(nvcc ${CMAKE_SOURCE_DIR}/tools/nvcc_lazy)
  endif()
endif()
