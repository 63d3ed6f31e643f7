// What the compiler knows of a machine. Passes read these facts, and never test for a vendor.
#ifndef COMPILER_TARGET_TARGET_H
#define COMPILER_TARGET_TARGET_H

#include <stdbool.h>

#include "lang/arena.h"

// How far the passes take a kernel.
typedef enum {
  LEVEL_MEANING,  // `ref`: one serial stage, every access guarded
  LEVEL_LOOPS,    // a CPU: stages, and a grid on the thread pool
  LEVEL_THREADS,  // a GPU: through tiles, to the code of one thread
} Level;

// Which part of `llvm/` writes the code.
typedef enum { CODE_HOST, CODE_NVPTX, CODE_AMDGPU, CODE_SIMULATED } CodeKind;

// How `ref` adds floats; `tilerun check` takes its answer and tolerance from the last three.
typedef enum {
  SUMS_AS_WRITTEN,  // ref
  SUMS_F64,         // ref:f64
  SUMS_F64_HIGH,    // ref:high, which adds a rounding error in proportion to the magnitudes summed
  SUMS_F64_LOW,     // ref:low, which subtracts it
} Sums;

// What the blocks on one of a GPU's processors share: a multiprocessor, or AMD's compute unit or
// pair of them. Warps are dealt to its quarters.
typedef struct {
  int warps, blocks;
  int quarter_registers, register_grain;            // of one lane
  int shared_bytes, shared_grain, shared_overhead;  // the last is for each block
} Capacity;

typedef struct {
  const char *name;     // as `--arch` spells it
  const char *backend;  // the runtime's: "cuda", "hip", "cpu", "ref" or "sim"
  Level level;
  CodeKind code;
  const char *triple, *processor, *features;  // for LLVM
  const char *architecture;          // for the manifest, with the features that the code needs
  bool converts_f16, converts_bf16;  // to and from `f32`, in one instruction
  Sums sums;
  int generation;       // 80 for sm_80, and 0x942 for gfx942
  int warp_width;       // 1 on the host
  int max_threads;      // in a block
  int max_cluster;      // blocks that can exchange values on the chip; 1 if there are no clusters
  int registers;        // of 32 bits, that the blocks on one processor share
  int shared_bytes;     // that a block may declare
  int private_bytes;    // a larger array goes to workspace
  int widest_access;    // in bytes
  bool masks_accesses;  // without a branch
  int line_bytes;       // of the cache
  Capacity capacity;    // of the very GPU that it names
  // For products.
  int most_shared_bytes;   // that a block can have on every GPU that the code runs on
  int ample_shared_bytes;  // on the larger of them, if that is more; else 0
  unsigned matrix_types;   // a bit for each `Type` that a warp's matrix instructions take
  // Where those make 16 by 16 results, and else 0. Lane l has row l % 16, and runs of neighbouring
  // columns in turn with the row's other lanes; of each factor it has so many of the 16 steps.
  int matrix_run, matrix_depth;
  bool sizes_shared_at_launch;  // the part that is laid out in panels
  bool has_groups;              // asynchronous products, multicast, and registers that change hands
  bool copies_in_flight;        // from global to shared memory, without a thread's registers
  bool starts_early;            // a launch may begin while the one before it ends
  bool has_copy_engine;         // which moves boxes
} Target;

static inline bool is_gpu_code(const Target *target) {  // and not the host's
  return target->code != CODE_HOST && target->code != CODE_SIMULATED;
}

const Target *find_target(Arena *arena, const char *name);  // NULL if there is none
const char *target_names(Arena *arena);                     // for messages

#endif
