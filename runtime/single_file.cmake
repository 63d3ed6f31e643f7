# Writes the single-file edition of tilert.h:  cmake -DOUTPUT=PATH -P single_file.cmake
set(folder ${CMAKE_CURRENT_LIST_DIR})
set(included tilert.h)
set(implementation "")

# Appends a file after the runtime's headers that it includes, each of them once.
function(append_file name)
  list(APPEND included ${name})
  file(READ ${folder}/${name} text)
  set(own_include "#include \"runtime/([a-z_]+\\.h)\"\n")
  string(REGEX MATCHALL "${own_include}" lines "${text}")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "${own_include}" "\\1" header "${line}")
    list(FIND included ${header} place)
    if(place LESS 0)
      append_file(${header})
    endif()
  endforeach()
  string(REGEX REPLACE "${own_include}" "" text "${text}")
  set(included ${included} PARENT_SCOPE)
  set(implementation "${implementation}\n// ---- ${name}\n${text}" PARENT_SCOPE)
endfunction()

file(GLOB sources RELATIVE ${folder} ${folder}/*.c)
foreach(source IN LISTS sources)
  append_file(${source})
endforeach()

file(READ ${folder}/tilert.h interface)
file(WRITE ${OUTPUT} "\
// The single-file edition. Link libtilert, or give the program one C11 file with these two lines:
//   #define TILERT_IMPLEMENTATION
//   #include \"tilert.h\"
#if defined TILERT_IMPLEMENTATION && !defined _GNU_SOURCE
#define _GNU_SOURCE
#endif

${interface}
#if defined TILERT_IMPLEMENTATION && !defined TILERT_IMPLEMENTED
#define TILERT_IMPLEMENTED
#if defined __GLIBC__ && !defined __USE_GNU
#error \"with TILERT_IMPLEMENTATION, include tilert.h first, or define _GNU_SOURCE\"
#endif
${implementation}#endif
")
