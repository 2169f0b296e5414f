# A stand-in for foxi. PyTorch links its loader, which only Caffe2's operators call.
add_library(foxi_loader STATIC loader.c)
target_link_libraries(foxi_loader PUBLIC ${CMAKE_DL_LIBS})
set(FOXI_INCLUDE_DIRS ${CMAKE_CURRENT_SOURCE_DIR} PARENT_SCOPE)
