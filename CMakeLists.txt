cmake_minimum_required(VERSION 3.20)
project(tilec VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

set(c_warnings -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_warnings}>")

option(TILE_WERROR "Treat the C compiler's warnings as errors" OFF)
if(TILE_WERROR)
  add_compile_options(-Werror)
endif()

option(TILE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
if(TILE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

add_compile_definitions(TILE_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})
find_package(Threads REQUIRED)

add_subdirectory(lang)
add_subdirectory(compiler)
add_subdirectory(runtime)

# The names that the installed package gives, so that the examples read as a user's project would.
add_executable(tilec::tilec ALIAS tilec)
add_library(tilec::tilert ALIAS tilert)
include(scripts/release/tile_add_kernels.cmake)
add_subdirectory(examples EXCLUDE_FROM_ALL)

if(NOT TILE_SANITIZE)
  add_subdirectory(scripts/release)
endif()

option(TILE_TESTS "Build the unit tests, which need CUnit" ON)
if(TILE_TESTS)
  add_subdirectory(tests)
endif()
