# Each man page is made from a page of docs/, so the two cannot differ.
find_program(LOWDOWN lowdown)
if(NOT LOWDOWN)
  message(STATUS "No lowdown: the man pages are left out")
  return()
endif()

function(add_man_page name section source summary)
  set(page ${here}/${name}.${section}.gz)
  set(source ${PROJECT_SOURCE_DIR}/docs/${source})
  add_custom_command(
    OUTPUT ${page}
    COMMAND ${CMAKE_COMMAND} -E env LOWDOWN=${LOWDOWN} ${CMAKE_CURRENT_SOURCE_DIR}/man_page.sh
            ${source} ${summary} "tilec ${PROJECT_VERSION}" ${page}
    DEPENDS man_page.sh man_page.awk ${source}
    COMMENT "Writing the man page ${name}(${section})"
    VERBATIM)
  add_custom_target(man_${name} ALL DEPENDS ${page})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endfunction()

add_man_page(tilec 1 tilec.md "compile Tile kernels for GPUs and CPUs")
add_man_page(tilerun 1 tilerun.md "run, check, time and tune Tile kernels")
add_man_page(tilert 3 runtime.md "load and launch Tile kernels from C")
add_man_page(tile 7 language.md "the language of tilec's kernels")
