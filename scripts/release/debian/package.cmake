# The .deb: `cpack` in the build folder, or ./build.sh deb.
set(TILE_MAINTAINER "tilec's maintainers <maintainers@tilec.example>" CACHE STRING "Named in the .deb")
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT ${TILE_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "ahead-of-time compiler of kernels for GPUs and CPUs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "\
A Tile kernel is a plain loop nest, with annotations that say how to run it
fast. This package has the compiler, the runtime library for C and Python,
and the command tilerun, which runs, checks, times and tunes a kernel.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(NOT TILE_STATIC)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS lld-22)
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3 (>= 3.11), python3-numpy, cmake, pkgconf")
file(WRITE ${here}/shlibs "libtilert ${PROJECT_VERSION_MAJOR} tilec (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${here}/shlibs ${CMAKE_CURRENT_LIST_DIR}/triggers ${CMAKE_CURRENT_LIST_DIR}/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/finish_tree.cmake)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
