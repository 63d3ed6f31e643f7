# The package's call path. It uses only the limited API, so one build serves CPython 3.11 and later.
# A package holds it, libtilert.so and tilec in one folder; see tilert/library.py.
find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(WARNING "The headers of Python 3.11 or later are missing: its package will not be built")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
add_library(tilert_python MODULE ${sources})
target_compile_definitions(tilert_python PRIVATE Py_LIMITED_API=0x030B0000)
target_include_directories(tilert_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_link_libraries(tilert_python PRIVATE tilert_shared)
set_target_properties(tilert_python PROPERTIES PREFIX "" OUTPUT_NAME _tilert SUFFIX .abi3.so
                                               C_VISIBILITY_PRESET hidden
                                               BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
