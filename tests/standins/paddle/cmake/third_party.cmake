# How releases with submodules come by their third-party code. What each yields is gathered in third_party/install/.
include(ExternalProject)
include(cmake/downloads.cmake)
set(THIRD_PARTY_PATH ${CMAKE_BINARY_DIR}/third_party CACHE STRING "")
set(installed ${THIRD_PARTY_PATH}/install)
file(MAKE_DIRECTORY ${installed})

function(must_git)
  execute_process(COMMAND git submodule ${ARGN} WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
                  OUTPUT_VARIABLE said RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "Failed to ${ARGV0} submodule")
  endif()
  set(said "${said}" PARENT_SCOPE)
endfunction()

must_git(sync --recursive)
must_git(status)
string(REGEX MATCHALL "third_party/[a-z0-9]+" listed "${said}")
if(NOT WITH_OPENVINO)
  list(REMOVE_ITEM listed third_party/openvino)
endif()
must_git(update --init --recursive ${listed})

# The tag is checked out by make, in the submodule itself.
function(at_tag name tag)
  ExternalProject_Add(
    extern_${name}
    SOURCE_DIR ${CMAKE_SOURCE_DIR}/third_party/${name}
    PREFIX ${THIRD_PARTY_PATH}/${name}
    PATCH_COMMAND git checkout -- . COMMAND git checkout ${tag}
    CONFIGURE_COMMAND ""
    BUILD_COMMAND ""
    INSTALL_COMMAND cp <SOURCE_DIR>/version ${installed}/${name})
  add_dependencies(third_party extern_${name})
endfunction()

include(cmake/external/protobuf.cmake)
include(cmake/external/gloo.cmake)
include(cmake/external/openblas.cmake)

# LAPACK is downloaded while configuring, into the source tree, unless it lies there.
set(lapack ${CMAKE_SOURCE_DIR}/third_party/lapack/Linux/lapack_lnx_v3.10.0.20210628.tar.gz)
if(NOT EXISTS ${lapack})
  file(DOWNLOAD ${DOWNLOADS}/lapack_lnx_v3.10.0.20210628.tar.gz ${lapack} EXPECTED_MD5 ${LAPACK_MD5})
endif()
set(only_unpack CONFIGURE_COMMAND true BUILD_COMMAND true INSTALL_COMMAND true)
ExternalProject_Add(
  extern_lapack
  URL ${lapack}
  URL_MD5 ${LAPACK_MD5}
  PREFIX ${THIRD_PARTY_PATH}/lapack
  SOURCE_DIR ${installed}/lapack
  ${only_unpack})
add_dependencies(third_party extern_lapack)

# The error messages are downloaded by make, into the very folder that unpacking then replaces.
if(WITH_GPU)
  ExternalProject_Add(
    download_externalError
    URL ${DOWNLOADS}/externalErrorMsg_20210928.tar.gz
    URL_MD5 ${MESSAGES_MD5}
    PREFIX ${THIRD_PARTY_PATH}/externalError
    DOWNLOAD_DIR ${THIRD_PARTY_PATH}/externalError/data/
    SOURCE_DIR ${THIRD_PARTY_PATH}/externalError/data/
    ${only_unpack})
  add_dependencies(third_party download_externalError)
endif()
