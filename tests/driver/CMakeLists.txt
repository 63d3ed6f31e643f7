# The stand-in libcuda.so.1, in a folder apart, so that only LD_LIBRARY_PATH exposes it.
add_library(stand_in_cuda SHARED model.c functions.c graphs.c
            ${PROJECT_SOURCE_DIR}/runtime/tolerance.c ${PROJECT_SOURCE_DIR}/runtime/value.c)
target_compile_definitions(stand_in_cuda PRIVATE _GNU_SOURCE)
target_link_libraries(stand_in_cuda PRIVATE Threads::Threads)
target_link_options(stand_in_cuda PRIVATE -Wl,-Bsymbolic-functions)
set_target_properties(stand_in_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/driver)

# Stand-ins for libamdhip64: the newest beside libcuda, and the oldest in a ROCm folder of its own.
function(add_stand_in_hip major minor folder)
  add_library(stand_in_hip${major} SHARED hip.c)
  target_compile_definitions(stand_in_hip${major} PRIVATE _GNU_SOURCE MAJOR=${major} MINOR=${minor})
  target_link_libraries(stand_in_hip${major} PRIVATE stand_in_cuda)
  set_target_properties(stand_in_hip${major} PROPERTIES OUTPUT_NAME amdhip64 SOVERSION ${major}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/${folder})
endfunction()
add_stand_in_hip(7 1 driver)
add_stand_in_hip(5 2 rocm5/lib)

# Being loaded already, they are what the runtime finds. The wrappers fail allocations.
target_link_libraries(unit_runtime PRIVATE stand_in_cuda stand_in_hip7)
target_link_options(unit_runtime PRIVATE
                    -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free)

find_path(CUDA_HEADERS cuda.h PATHS /usr/local/cuda/include ENV CUDA_HOME PATH_SUFFIXES include)
if(CUDA_HEADERS)
  add_library(cuda_declarations OBJECT cuda_declarations.c)
  target_include_directories(unit_compiler SYSTEM PRIVATE ${CUDA_HEADERS})
  target_include_directories(cuda_declarations SYSTEM PRIVATE ${CUDA_HEADERS})
else()
  message(STATUS "No cuda.h: the runtime's CUDA declarations are not compared with it")
endif()

# The stand-in CUPTI, which TILE_CUPTI names.
add_library(stand_in_cupti MODULE cupti.c)
target_link_libraries(stand_in_cupti PRIVATE stand_in_cuda)
set_target_properties(stand_in_cupti PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/driver)

find_path(CUPTI_HEADERS cupti_range_profiler.h HINTS ${CUDA_HEADERS}
          ${CUDA_HEADERS}/../extras/CUPTI/include)
if(CUDA_HEADERS AND CUPTI_HEADERS)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/empty/string CONTENT "")
  add_library(cupti_declarations OBJECT cupti_declarations.c)
  target_include_directories(cupti_declarations SYSTEM PRIVATE ${CUDA_HEADERS} ${CUPTI_HEADERS}
                             ${CMAKE_CURRENT_BINARY_DIR}/empty)
else()
  message(STATUS "No CUPTI headers: the profiler's declarations are not compared with them")
endif()
