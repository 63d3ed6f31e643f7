// A manifest, parsed and checked: every register, jump and stage that it names exists.
#ifndef RUNTIME_MANIFEST_H
#define RUNTIME_MANIFEST_H

#include <stdatomic.h>

#include "runtime/program.h"

enum {
  MANIFEST_VERSION = 3,
  MAX_SIZES = 64,
  MAX_KEYS = 64,
  MAX_CONFIGURATIONS = 4096,  // of one kernel
  MAX_SITES = 1 << 20,        // of one module
};

// NAME$children runs many children of the kernel NAME in one launch. Such broods come last.
#define BROOD_SUFFIX "$children"

typedef struct {
  int result;  // a register of the kernel's program
  const char *text;
  uint64_t uses, affine;  // masks over the sizes
} Extent;

typedef struct {
  int result;
  const char *file, *text;
  int line;
} Requirement;

typedef enum { SITE_FAULT, SITE_PRINT, SITE_SPAWN } SiteKind;

// A string, a value of `type`, the parent's tensor number `parameter`, or else an absent tensor.
typedef struct {
  const char *text;
  tilert_type type;
  int parameter;  // or -1
} SiteArgument;

typedef struct {
  SiteKind kind;
  const tilert_kernel *owner;
  const char *file;
  int line;
  const char *text;  // a fault's message, or the kernel to spawn
  const SiteArgument *arguments;
  int argument_count, value_count;
} Site;

enum { MAX_MAPS = 20, MAX_MAP_RANK = 5 };

// A tensor map, whose address, extents, strides and corners are parameters from the `first` on.
typedef struct {
  int first, rank, element_bytes, span, lines, line_dimension;
  int steps[2];  // of windows; else 0
} Map;

typedef struct {
  int entry, threads, parameter_count, shared_bytes, map_count;
  const char *symbol, *settings;  // the second is its configuration's `text`
  const Map *maps;
  bool starts_early;  // it waits for the launch before it by itself
  bool is_chained;    // likewise, but it reads its launch's inputs first
  // The back end's.
  void *function;
  atomic_bool was_brief;  // its last launch on the CPU was not worth waking the pool for
} Stage;

typedef struct {
  const char *text, *hash;
  int unit;
  Stage *stages;
  int stage_count;
  int first_site;  // among the module's
  Program plan;
  int reserve_at;     // in the plan
  unsigned contexts;  // a bit for each that the plan reads
  bool waits;         // it reads a value back, or spawns
  atomic_bool loaded;
} Configuration;

static inline const Instruction *reservation_of(const Configuration *configuration) {
  return &configuration->plan.instructions[configuration->reserve_at];
}

// How far the results of two correct configurations may differ.
typedef enum {
  ORDER_FIXED,
  ORDER_DOUBLE_SUMS,
  ORDER_SUMS,
  ORDER_NARROW_SUMS,
  ORDER_ANY,
  ORDER_COUNT
} Order;

typedef struct {
  uint64_t sizes;  // a mask: their product is bounded; with none, the count of misalignments is
  int64_t most;
} Bound;

// A line of a baked rule. Where its bounds hold, the first of its configurations that is allowed
// runs.
typedef struct {
  const Bound *bounds;
  const int *configurations;
  int bound_count, configuration_count;
} Rule;

enum { WIDE_BYTES = 16 };  // tuning tells tensors that are aligned to this from others

struct tilert_kernel {
  tilert_signature signature;
  Order order;
  const Rule *rules;
  int rule_count;
  // Sign-extended, the bits of each input on which checks, the choice and plans before `reserve`
  // can depend, apart from whether tensors are null or overlap.
  int8_t masks[TILERT_MAX_INPUTS];
  const Extent *extents;  // of all its tensors, in order
  const Requirement *requirements;
  int requirement_count;
  const int *keys;  // NULL for the default key
  int key_count;
  Program program;
  Configuration *configurations;
  // The module's.
  tilert_module *module;
  struct Choices *choices;
};

typedef struct {
  const char *backend, *arch;
  const char **features;
  tilert_kernel *kernels;
  Site *sites;
  int feature_count, kernel_count, site_count, unit_count;
  void *memory;  // holds all of the above
} Manifest;

tilert_status tilert_parse_manifest(const char *text, Manifest *manifest);
void tilert_free_manifest(Manifest *manifest);
tilert_kernel *tilert_first_named(const Manifest *manifest, const char *name);  // or NULL

#endif
