# What `cmake --install` lays out: docs/install.md. The .deb and the wheel hold the same tree, and
# nothing in it names its own prefix, so it can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(here ${CMAKE_CURRENT_BINARY_DIR})
set(share ${CMAKE_INSTALL_DATADIR})

# The shared runtime, linked again with a version in its name. The one in build/lib has none, so
# that it is a single file to copy, as the Python package's is.
add_library(tilert_versioned SHARED $<TARGET_OBJECTS:tilert_objects>)
target_link_libraries(tilert_versioned PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(tilert_versioned PRIVATE $<TARGET_PROPERTY:tilert_shared,LINK_OPTIONS>)
set_target_properties(tilert_versioned PROPERTIES
  OUTPUT_NAME tilert EXPORT_NAME tilert_shared SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${here})

install(TARGETS tilec tilerun tilert tilert_versioned EXPORT tilec
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${PROJECT_BINARY_DIR}/include/tilert.h TYPE INCLUDE)

# For other projects' builds.
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/tilec)
write_basic_package_version_file(tilec-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT tilec NAMESPACE tilec:: FILE tilec-targets.cmake DESTINATION ${package})
install(FILES tilec-config.cmake tile_add_kernels.cmake ${here}/tilec-config-version.cmake
        DESTINATION ${package})
foreach(folder BINDIR INCLUDEDIR)
  file(RELATIVE_PATH ${folder}_FROM_LIBDIR ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_${folder}})
endforeach()
configure_file(tilert.pc.in tilert.pc @ONLY)
install(FILES ${here}/tilert.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The Python package.
if(TARGET tilert_python)
  set(TILE_PYTHON_FOLDER lib/python3/dist-packages CACHE STRING "Where the Python package goes")
  if(SKBUILD)
    set(TILE_PYTHON_FOLDER ${SKBUILD_PLATLIB_DIR})
  endif()
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/runtime/python/tilert DESTINATION ${TILE_PYTHON_FOLDER}
          PATTERN __pycache__ EXCLUDE)
  install(TARGETS tilert_python tilert_shared DESTINATION ${TILE_PYTHON_FOLDER}/tilert)
elseif(SKBUILD)
  message(FATAL_ERROR "A wheel needs the headers of Python 3.11 or later")
endif()

# The manual, in the checkout's own shape so that its links hold, and the editors' files.
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples/kernels DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/lang/editors DESTINATION ${share}/tilec)

install(PROGRAMS completion/candidates.sh DESTINATION ${share}/tilec)
install(FILES completion/tilec.zsh RENAME _tilec DESTINATION ${share}/zsh/site-functions)
foreach(command tilec tilerun)
  install(FILES completion/tilec.bash RENAME ${command} DESTINATION ${share}/bash-completion/completions)
  install(FILES completion/tilec.fish RENAME ${command}.fish DESTINATION ${share}/fish/vendor_completions.d)
endforeach()

include(man_pages.cmake)
include(notices.cmake)
if(NOT SKBUILD)
  include(debian/package.cmake)
endif()
