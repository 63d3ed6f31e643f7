// Every pass, in the order that pipeline.c runs them. Each has its own file, whose head comment
// shows the change. A pass returns false only once it has reported an error.
#ifndef COMPILER_PASSES_PASSES_H
#define COMPILER_PASSES_PASSES_H

#include "compiler/passes/pipeline.h"

typedef bool PassFunction(Compilation *compilation, Kernel *kernel);

// loops/: what the program means, and whether its annotations are legal.
PassFunction remove_exits;
PassFunction hoist_variables;
PassFunction resolve_annotations;
PassFunction find_dependences;
PassFunction check_annotations;
PassFunction check_fusion;
PassFunction check_aliases;
PassFunction guard_accesses;
PassFunction guard_every_access;
PassFunction end_faulting_loops;
PassFunction widen_sums;
PassFunction find_scans;
PassFunction lower_accumulations;
PassFunction stop_early_loops;

// schedule/: what the annotations leave to the compiler.
PassFunction fuse_arrays;
PassFunction share_out_reductions;
PassFunction specialize_views;
PassFunction choose_schedule;

// loops/: the schedule.
PassFunction assume_conditions;
PassFunction specialize_rows;
PassFunction tile_loops;
PassFunction isolate_scans;
PassFunction remove_dead_code;
PassFunction cut_stages;
PassFunction split_loops;
PassFunction unroll_loops;
PassFunction warn_of_serial_loops;
PassFunction expand_accumulations;

// host/: what suits a CPU's caches and vector unit.
PassFunction block_products;
PassFunction size_tiles;
PassFunction privatize_bins;
PassFunction turn_tiles;
PassFunction sink_columns;
PassFunction keep_values;
PassFunction prefetch_rows;
PassFunction reduce_in_lanes;
PassFunction select_extremes;
PassFunction test_ends;

// tiles/: what a block does at once.
PassFunction keep_in_registers;
PassFunction choose_tiled_stages;
PassFunction spread_over_clusters;
PassFunction privatize_scatters;
PassFunction choose_axes;
PassFunction lower_scans;
PassFunction privatize_reductions;
PassFunction share_arrays;
PassFunction choose_layouts;
PassFunction place_barriers;
PassFunction mark_streams;
PassFunction limit_registers;
PassFunction outline_stages;

// products/: contractions, and the crews that run them.
PassFunction schedule_products;
PassFunction lower_products;
PassFunction accumulate_in_place;
PassFunction copy_directly;
PassFunction overlap_products;
PassFunction place_waits;
PassFunction share_registers;
PassFunction join_duties;

// threads/: what each thread does.
PassFunction distribute;
PassFunction widen_accesses;
PassFunction load_ahead;
PassFunction fetch_ahead;
PassFunction describe_accesses;
PassFunction narrow_indices;
PassFunction map_grid;
PassFunction lower_reports;
PassFunction flatten_buffers;
PassFunction chain_stages;
PassFunction divide_by_multiplying;
PassFunction bind_parameters;

#endif
