file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tile_lang STATIC ${sources})
