# Static libraries come first, so that the program runs on a machine that has neither.
find_library(JANSSON_LIBRARY NAMES libjansson.a jansson)
find_library(PCRE2_LIBRARY NAMES libpcre2-8.a pcre2-8)
if(NOT JANSSON_LIBRARY OR NOT PCRE2_LIBRARY)
  message(STATUS "The gpt2 example is left out: it needs libjansson-dev and libpcre2-dev")
  return()
endif()

add_application(gpt2 main.c files.c generator.c model.c tokenizer.c)
tile_add_kernels(gpt2 transformer.tile ARCH ${TILE_ARCH} sm_90)  # which chains stages
target_compile_definitions(gpt2 PRIVATE _GNU_SOURCE)
target_link_libraries(gpt2 PRIVATE ${JANSSON_LIBRARY} ${PCRE2_LIBRARY})
