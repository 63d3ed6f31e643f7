find_library(CUNIT_LIBRARY cunit REQUIRED)

# Makes build/bin/NAME from SOURCES, linked to every static library of the project's FOLDERS.
function(add_unit_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 tests "" "" "SOURCES;FOLDERS")
  if(NOT tests_SOURCES)
    return()
  endif()
  add_executable(${name} unit/main.c ${tests_SOURCES})
  target_compile_definitions(${name} PRIVATE TILE_SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}"
                                             TILE_BUILD_DIRECTORY="${PROJECT_BINARY_DIR}")
  foreach(folder IN LISTS tests_FOLDERS)
    get_directory_property(targets DIRECTORY ${PROJECT_SOURCE_DIR}/${folder} BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
      get_target_property(type ${target} TYPE)
      if(type STREQUAL STATIC_LIBRARY)
        target_link_libraries(${name} PRIVATE ${target})
      endif()
    endforeach()
  endforeach()
  target_link_libraries(${name} PRIVATE ${CUNIT_LIBRARY} Threads::Threads m ${CMAKE_DL_LIBS})
endfunction()

# The compiler and the runtime never share a program, so neither do their tests.
file(GLOB runtime_tests CONFIGURE_DEPENDS unit/runtime/*.c unit/tilerun/*.c)
file(GLOB compiler_tests CONFIGURE_DEPENDS unit/*/*.c)
list(REMOVE_ITEM compiler_tests ${runtime_tests})
add_unit_tests(unit_compiler SOURCES ${compiler_tests} FOLDERS compiler lang)
add_unit_tests(unit_runtime SOURCES ${runtime_tests} FOLDERS runtime)

# Test equipment with a build of its own, such as the stand-in for libcuda.
file(GLOB equipment CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file IN LISTS equipment)
  get_filename_component(folder ${list_file} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
