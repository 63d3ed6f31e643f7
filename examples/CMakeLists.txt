# The applications, in build/examples. Only the target `examples` builds them: ./build.sh examples
#
# Each folder of applications/ with a CMakeLists.txt is one. Where it lacks a library, it says so
# and returns before it adds a target.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
add_custom_target(examples)

# Adds a program from .c and .tile files, linked with the runtime. For tilec's options, leave the
# .tile file out and give it to tile_add_kernels.
function(add_application name)
  set(sources ${ARGN})
  set(kernels ${ARGN})
  list(FILTER sources EXCLUDE REGEX "\\.tile$")
  list(FILTER kernels INCLUDE REGEX "\\.tile$")
  add_executable(${name} ${sources})
  if(kernels)
    tile_add_kernels(${name} ${kernels})
  endif()
  target_link_libraries(${name} PRIVATE tilec::tilert m)
  add_dependencies(examples ${name})
endfunction()

file(GLOB applications CONFIGURE_DEPENDS applications/*/CMakeLists.txt)
foreach(list_file IN LISTS applications)
  cmake_path(GET list_file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
