# Compiles Tile sources into a program or a library: docs/embedding.md.
#
#   tile_add_kernels(TARGET SOURCE... [ARCH LIST] [NAME STEM] [PREFIX TEXT] [KERNEL NAME] [CUBIN]
#                    [TUNED FILE] [DEFINES NAME=VALUE...] [INCLUDE_DIRECTORIES DIRECTORY...])
#
# The target gets each source's code, and can include its launchers as "STEM.h". They are made again
# when the source, one of its imports, the tuning file, an option or tilec changes.
include_guard(GLOBAL)
cmake_policy(VERSION 3.20...3.25)

set(TILE_ARCH "sm_80,cpu" CACHE STRING "The targets of kernels that name none, as tilec's --arch")
option(TILE_CUBIN "Put machine code beside all kernels' PTX, which needs ptxas" OFF)

function(tile_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 given "CUBIN" "NAME;PREFIX;KERNEL;TUNED"
                        "ARCH;DEFINES;INCLUDE_DIRECTORIES")
  set(sources ${given_UNPARSED_ARGUMENTS})
  list(LENGTH sources count)
  if(NOT TARGET ${target})
    message(FATAL_ERROR "tile_add_kernels: there is no target '${target}'; add it first")
  elseif(count EQUAL 0)
    message(FATAL_ERROR "tile_add_kernels: name a .tile source after '${target}'")
  elseif(given_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "tile_add_kernels: ${given_KEYWORDS_MISSING_VALUES} needs a value")
  elseif(DEFINED given_NAME AND count GREATER 1)
    message(FATAL_ERROR "tile_add_kernels: NAME is for one source, and there are ${count}")
  endif()
  get_target_property(home ${target} BINARY_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_BINARY_DIR)
    message(FATAL_ERROR "tile_add_kernels: call it in the directory that adds '${target}'")
  endif()

  if(NOT DEFINED given_ARCH)
    set(given_ARCH ${TILE_ARCH})
  endif()
  list(JOIN given_ARCH "," arch)
  list(TRANSFORM given_DEFINES PREPEND -D OUTPUT_VARIABLE options)
  foreach(directory IN LISTS given_INCLUDE_DIRECTORIES)
    cmake_path(ABSOLUTE_PATH directory NORMALIZE)
    list(APPEND options -I ${directory})
  endforeach()
  if(DEFINED given_TUNED)
    cmake_path(ABSOLUTE_PATH given_TUNED NORMALIZE)
  endif()
  foreach(keyword PREFIX KERNEL TUNED)
    string(TOLOWER --${keyword} option)
    if(DEFINED given_${keyword})
      list(APPEND options ${option} ${given_${keyword}})
    endif()
  endforeach()
  if(given_CUBIN OR TILE_CUBIN)
    list(APPEND options --cubin)
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.kernels)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source STEM LAST_ONLY stem)
    if(DEFINED given_NAME)
      set(stem ${given_NAME})
    endif()
    set(output ${folder}/${stem})
    get_target_property(present ${target} SOURCES)
    if(${output}.o IN_LIST present)
      message(FATAL_ERROR "tile_add_kernels: '${target}' already has ${stem}.h; give a NAME")
    endif()
    add_custom_command(
      OUTPUT ${output}.o ${output}.h
      COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
      COMMAND tilec::tilec ${source} --arch ${arch} ${options} -MD -o ${output}.o --header ${output}.h
      DEPENDS tilec::tilec ${source} ${given_TUNED}
      DEPFILE ${output}.d
      COMMENT "Compiling Tile kernels ${stem} for ${arch}"
      VERBATIM)
    target_sources(${target} PRIVATE ${output}.o ${output}.h)
  endforeach()
  # As a system folder, it is spared the target's own warnings and linters.
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${folder}>)
endfunction()
