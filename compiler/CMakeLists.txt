file(GLOB_RECURSE sources CONFIGURE_DEPENDS ir/*.c target/*.c analysis/*.c passes/*.c)
add_library(tile_passes STATIC ${sources})
target_link_libraries(tile_passes PUBLIC tile_lang m)
target_link_libraries(tile_passes PUBLIC isl)
