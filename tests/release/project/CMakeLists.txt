# A user's project, which the tests build against each installed tree.
cmake_minimum_required(VERSION 3.20)
project(user C)
find_package(tilec 0.1 REQUIRED)

foreach(library tilert tilert_shared)
  add_executable(with_${library} main.c)
  tile_add_kernels(with_${library} argmax.tile ARCH cpu DEFINES BM=1 BK=1 PARTS=1 BN=256 warps=2)
  tile_add_kernels(with_${library} scale.tile ARCH sm_80 cpu NAME scaling PREFIX my_
                   INCLUDE_DIRECTORIES imports)
  target_link_libraries(with_${library} PRIVATE tilec::${library})
endforeach()
