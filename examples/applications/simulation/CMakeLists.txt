# With code for the reference and the simulator too, any machine has several devices to try.
add_application(simulation main.c parts.c world.c)
tile_add_kernels(simulation physics.tile ARCH ${TILE_ARCH} ref sim:sm_80)
