find_package(BISON 3.8 REQUIRED)
find_package(FLEX 2.6 REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR})
bison_target(parser parser.y ${generated}/parser.c COMPILE_FLAGS -Wall DEFINES_FILE ${generated}/parser.h)
flex_target(lexer lexer.l ${generated}/lexer.c)
add_flex_bison_dependency(lexer parser)

# The standard library becomes an array of strings, so that `tilec` needs no file beside it.
file(GLOB_RECURSE library CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/library library/*.tile)
set(rows "")
foreach(path ${library})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS library/${path})
  file(READ library/${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND rows "{\"${path}\", \"${bytes}\"},\n")
endforeach()
file(CONFIGURE OUTPUT library.c
     CONTENT "#include \"lang/library.h\"\nconst LibraryFile library_files[] = {\n${rows}{0, 0}};\n")

file(GLOB sources CONFIGURE_DEPENDS *.c check/*.c format/*.c)
add_library(tile_lang STATIC ${sources} ${BISON_parser_OUTPUTS} ${FLEX_lexer_OUTPUTS} ${generated}/library.c)
target_include_directories(tile_lang PRIVATE ${generated}/..)
target_link_libraries(tile_lang PUBLIC m)
