# find_package(tilec) gives tile_add_kernels(), the libraries tilec::tilert and
# tilec::tilert_shared, and the programs tilec::tilec and tilec::tilerun.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/tilec-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/tile_add_kernels.cmake)
