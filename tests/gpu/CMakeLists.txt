add_executable(tilerun_repeater repeater.c ${PROJECT_SOURCE_DIR}/runtime/tilerun/main.c)
target_link_libraries(tilerun_repeater PRIVATE tilerun_parts)
target_link_options(tilerun_repeater PRIVATE -Wl,--wrap=main,--wrap=_exit)
