// Runs a crew's statements. For most, the lanes of a warp meet, and the first acts for them all.
#include "compiler/llvm/simulator/simulation.h"

static void act_for_warp(Simulation *simulation, int site, int64_t *const *lanes) {
  const void *call = lanes[0];
  switch (simulation->stage->sites[site].crew) {
    case ARRIVES: arrive(simulation, site, call); break;
    case EXPECTS: expect_bytes(simulation, site, call); break;
    case LOADS_BOX: load_box(simulation, site, call); break;
    case STORES_BOX: store_box(simulation, site, call); break;
    case AWAITS_BOXES: await_boxes(simulation, lanes[0][0]); break;
    case LOADS_MATRICES: load_matrices(simulation, site, lanes); break;
    case MULTIPLIES: multiply(simulation, site, lanes); break;
    case AWAITS_PRODUCTS: await_products(simulation, lanes[0][0]); break;
    default: order_warps(simulation, simulation->thread, simulation->thread + 1); break;
  }
}

void tile_simulate_crew(Simulation *simulation, int32_t site, int64_t *words) {
  const void *call = words;
  int64_t *lanes[MAX_WARP_WIDTH];
  switch (simulation->stage->sites[site].crew) {
    case OPENS_SIGNAL: open_signal(simulation, site, call); break;
    case TRACKS: track_copies(simulation, site, call); break;
    case COPIES: copy_vector(simulation, site, call); break;
    case WAITS: wait_for_phase(simulation, site, call); break;
    case MEETS_CLUSTER: wait_at(simulation, site); break;
    default:
      if (meet_warp(simulation, site, words, lanes)) act_for_warp(simulation, site, lanes);
      break;
  }
}
