# What the stand-ins for old and new releases share.
find_package(LAPACK)

configure_file(include/magma_config.h.in include/magma_config.h)
include_directories(${CMAKE_BINARY_DIR}/include include)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY lib)
add_library(magma ${libmagma_all})
set_source_files_properties(magmablas/flags.cu PROPERTIES LANGUAGE CXX COMPILE_OPTIONS -xc++)
target_link_libraries(magma ${LAPACK_LIBRARIES})

add_executable(testing_dgesv testing/testing_dgesv.cpp)
