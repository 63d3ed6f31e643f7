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

# The implementation may share a file with an application, so its own names are renamed while it
# lasts, and its macros end with it. System headers go first, out of reach of the renaming.
string(REGEX MATCHALL "#include <[a-z/]+\\.h>\n" system_includes "${implementation}")
list(REMOVE_DUPLICATES system_includes)
list(REMOVE_ITEM system_includes "#include <cpuid.h>\n")
list(JOIN system_includes "" system_includes)
string(REGEX REPLACE "//[^\n]*|\"[^\"\n]*\"" "" code "${implementation}")
string(REGEX REPLACE "[];[]" "@" code "${code}")

# Adds to `list` the first group of each match of `pattern` in `text`.
function(find_names list pattern text)
  string(REGEX MATCHALL "${pattern}" matches "${text}")
  list(TRANSFORM matches REPLACE "${pattern}" "\\1")
  list(APPEND ${list} ${matches})
  list(REMOVE_DUPLICATES ${list})
  set(${list} ${${list}} PARENT_SCOPE)
endfunction()

string(REGEX REPLACE "__attribute__\\(\\([a-z]+\\)\\) " "" code "${code}")
string(REGEX MATCHALL "enum {[^}]*}" enumerations "${code}")
find_names(names "\nstatic [^\n(=@{]*[ *]([a-z_0-9]+) ?[(=@]" "${code}")
find_names(names "\nstatic [^\n(]*\\(\\*([a-z_]+)\\)" "${code}")
find_names(names "\n} ([a-z_0-9]+)@@ =" "${code}")
find_names(names "[ (*]([A-Z][a-z][A-Za-z]*)[ ,)@]" "${code}")
find_names(names " X\\(([A-Z_]+)," "${code}")
find_names(names "[{,][ \n]+([A-Z][A-Z_0-9]*)" "${enumerations}")
find_names(macros "\n#define ([A-Z_]+)" "${code}")
list(REMOVE_ITEM names ${macros})
list(TRANSFORM names REPLACE ".+" "#define \\0 tilert__\\0\n" OUTPUT_VARIABLE renamings)
list(APPEND names ${macros})
list(TRANSFORM names REPLACE ".+" "#undef \\0\n")
list(JOIN renamings "" renamings)
list(JOIN names "" endings)

file(READ ${folder}/tilert.h interface)
file(WRITE ${OUTPUT} "\
// The single-file edition. Link libtilert, or start one C11 file of the program with these lines:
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
${system_includes}${renamings}${implementation}${endings}#endif
")
