file(GLOB library_sources CONFIGURE_DEPENDS *.c)
add_library(tilert_objects OBJECT ${library_sources})
target_compile_definitions(tilert_objects PRIVATE _GNU_SOURCE)
set_target_properties(tilert_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                C_VISIBILITY_PRESET hidden)

# The library is to stay under 100 KB, so only the path of a warm launch is compiled for speed.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  set(cold_sources ${library_sources})
  list(FILTER cold_sources EXCLUDE REGEX "/(launch|prepared|plan|program)\\.c$")
  include(CheckCCompilerFlag)
  # Each of these makes GCC's code smaller than -Os alone does; other compilers lack some. Without
  # jump threading GCC cannot tell what is initialised, so that warning is left to other builds.
  set(small -Os -fno-builtin-fprintf)
  foreach(flag -malign-data=abi -fno-caller-saves -fno-move-loop-invariants -fno-thread-jumps
               -fno-tree-dominator-opts -fno-tree-forwprop -fno-tree-loop-im
               -fno-inline-small-functions -Wno-maybe-uninitialized -Oz)
    string(MAKE_C_IDENTIFIER "HAS${flag}" is_known)
    check_c_compiler_flag("-Werror ${flag}" ${is_known})
    if(${is_known})
      list(APPEND small ${flag})
    endif()
  endforeach()
  set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS "${small}")
  list(REMOVE_ITEM small -Oz)
  set_source_files_properties(gpu.c cuda.c PROPERTIES COMPILE_OPTIONS "${small}")
  target_compile_options(tilert_objects PRIVATE -fno-asynchronous-unwind-tables -fno-plt
                                                -falign-functions=1 -ffunction-sections -fdata-sections)
endif()
target_compile_options(tilert_objects PRIVATE -fno-semantic-interposition)

add_library(tilert STATIC $<TARGET_OBJECTS:tilert_objects>)
target_link_libraries(tilert PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# It stays loaded, because a driver calls back into it when a graph is destroyed.
add_library(tilert_shared SHARED $<TARGET_OBJECTS:tilert_objects>)
target_link_libraries(tilert_shared PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(tilert_shared PRIVATE -Wl,-z,nodelete -Wl,-Bsymbolic -Wl,-z,noseparate-code)
set_target_properties(tilert_shared PROPERTIES OUTPUT_NAME tilert)

# GNU ld pads the file by up to a page, to align what is read-only after relocation; lld does not.
# The start files serve only constructors and unloading, and the library has neither.
if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT TILE_SANITIZE)
  execute_process(COMMAND ${LLVM_CONFIG} --bindir OUTPUT_VARIABLE lld_folder
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  target_link_options(tilert_shared PRIVATE -B${lld_folder} -fuse-ld=lld -nostartfiles
                      -Wl,-O2,--gc-sections,--no-rosegment,--no-eh-frame-hdr)
endif()

file(GLOB library_headers CONFIGURE_DEPENDS *.h)
set(single_file ${PROJECT_BINARY_DIR}/include/tilert.h)
add_custom_command(OUTPUT ${single_file}
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=${single_file} -P single_file.cmake
                   WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                   DEPENDS single_file.cmake ${library_sources} ${library_headers})
add_custom_target(tilert_header ALL DEPENDS ${single_file})
foreach(library tilert tilert_shared)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
  add_dependencies(${library} tilert_header)
endforeach()

# All of tilerun but `main`, which the unit tests and the fuzzers link too.
file(GLOB tilerun_sources CONFIGURE_DEPENDS tilerun/*.c tilerun/profile/*.c)
list(FILTER tilerun_sources EXCLUDE REGEX "/main\\.c$")
add_library(tilerun_parts STATIC ${tilerun_sources})
target_compile_definitions(tilerun_parts PRIVATE _GNU_SOURCE)
target_link_libraries(tilerun_parts PUBLIC tilert m)
# So that a seed gives the same values on every processor.
set_source_files_properties(tilerun/random.c PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

add_executable(tilerun tilerun/main.c)
target_link_libraries(tilerun PRIVATE tilerun_parts)

option(TILE_PYTHON "Build the Python package's extension" ON)
if(TILE_PYTHON AND NOT TILE_SANITIZE)
  add_subdirectory(python)
endif()
