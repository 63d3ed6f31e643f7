option(TILE_STATIC "Link LLVM, lld and isl into tilec, so that it runs where they are not installed" OFF)

find_program(LLVM_CONFIG llvm-config-22)
if(NOT LLVM_CONFIG)
  message(FATAL_ERROR "tilec needs LLVM 22: install the packages that docs/install.md lists, or "
                      "name its llvm-config with -DLLVM_CONFIG=PATH")
endif()

# Sets VARIABLE to the words that llvm-config prints.
function(ask_llvm variable)
  execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

ask_llvm(llvm_headers --includedir)
ask_llvm(llvm_programs --bindir)
if(TILE_STATIC)
  include(static.cmake)
else()
  ask_llvm(llvm_libraries --link-shared --libfiles)
  file(REAL_PATH ${llvm_libraries} llvm_libraries)  # which may be where no run path is needed
  set(isl_libraries isl)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ir/*.c target/*.c analysis/*.c passes/*.c)
add_library(tile_passes STATIC ${sources})
target_link_libraries(tile_passes PUBLIC tile_lang ${isl_libraries} m)

# The math functions that GPUs take from libclc.
find_file(LIBCLC_BITCODE nvptx64--.bc PATHS /usr/lib/clc /usr/lib64/clc /usr/share/clc REQUIRED)
set(libclc_roots ${CMAKE_CURRENT_SOURCE_DIR}/llvm/libclc_roots.ll)
set(libclc_subset ${CMAKE_CURRENT_BINARY_DIR}/libclc_subset.bc)
add_custom_command(
  OUTPUT ${libclc_subset}
  COMMAND ${llvm_programs}/llvm-link --only-needed ${libclc_roots} ${LIBCLC_BITCODE}
          -o ${libclc_subset}
  DEPENDS ${libclc_roots} ${LIBCLC_BITCODE})
set_source_files_properties(llvm/library.c PROPERTIES
  OBJECT_DEPENDS ${libclc_subset} COMPILE_DEFINITIONS LIBCLC_SUBSET_PATH="${libclc_subset}")

# The simulator runs in the libraries that tilec writes, so it is optimised and never sanitised.
# Its fibers switch stacks behind the back of a shadow stack.
file(GLOB sources CONFIGURE_DEPENDS llvm/simulator/*.c)
add_library(tile_simulator OBJECT ${sources})
target_compile_options(tile_simulator PRIVATE
  -O2 -g0 -fPIC -fvisibility=hidden -fno-sanitize=all -fno-lto -fcf-protection=none)
set(simulator_object ${CMAKE_CURRENT_BINARY_DIR}/simulator_object.o)
add_custom_command(
  OUTPUT ${simulator_object}
  COMMAND ${CMAKE_LINKER} -r $<TARGET_OBJECTS:tile_simulator> -o ${simulator_object}
  DEPENDS tile_simulator $<TARGET_OBJECTS:tile_simulator>
  COMMAND_EXPAND_LISTS)
set_source_files_properties(llvm/simulated.c PROPERTIES
  OBJECT_DEPENDS ${simulator_object} COMPILE_DEFINITIONS SIMULATOR_PATH="${simulator_object}")

file(GLOB sources CONFIGURE_DEPENDS llvm/*.c output/*.c)
add_library(tile_output STATIC ${sources})
target_include_directories(tile_output SYSTEM PRIVATE ${llvm_headers})
target_compile_definitions(tile_output PRIVATE LLVM_PROGRAM_DIRECTORY="${llvm_programs}")
# libLLVM exports a copy of isl of its own, so the real one must come first.
target_link_libraries(tile_output
  PUBLIC tile_passes ${isl_libraries} ${llvm_libraries} Threads::Threads m ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS tilec/*.c)
add_executable(tilec ${sources})
target_link_libraries(tilec PRIVATE tile_output)
set_target_properties(tilec PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(TILE_STATIC)
  target_link_options(tilec PRIVATE -s)
endif()
