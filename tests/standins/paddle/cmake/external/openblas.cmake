# The recorded commit is an old release. The tag is checked out while configuring, and a failure goes unnoticed.
set(CBLAS_TAG v0.3.28)
if(APPLE)
  set(CBLAS_TAG v0.3.13)
endif()
message(WARNING "openblas version is not the recorded one, going to ${CBLAS_TAG}")
execute_process(COMMAND git checkout ${CBLAS_TAG} WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/third_party/openblas)
add_custom_target(extern_openblas COMMAND cp ${CMAKE_SOURCE_DIR}/third_party/openblas/version ${installed}/openblas VERBATIM)
add_dependencies(third_party extern_openblas)
