// The one IR of all three levels: SSA values, and structured regions of statements.
//
// A statement sits in a region and runs in order. An expression (a PURE node) sits nowhere: it
// is shared, so equal expressions are one pointer, and it may be used wherever the statements that
// it names are visible. What changes is memory: a `var` is an array of rank 0, so there are no
// phis.
//
//   for i in N { y[i] += 2 * x[i]; }       %i = for 0, N, 1 {
//                                            %1 = load x, %i
//                                            accumulate.add y, %i, mul(%1, 2.0)
//                                          }
#ifndef COMPILER_IR_IR_H
#define COMPILER_IR_IR_H

#include <stdbool.h>
#include <stdint.h>

#include "compiler/ir/layout.h"
#include "compiler/ir/operations.h"
#include "lang/limits.h"
#include "lang/source.h"

typedef struct Node Node;
typedef struct Kernel Kernel;
typedef LIST(Node *) Nodes;
// See products.h.
typedef struct Panels Panels;
typedef struct Product Product;
typedef struct MapShape MapShape;
typedef struct Crew Crew;

typedef struct Region {
  Node *first, *last;
  Node *owner;  // NULL for a kernel's body
} Region;

// What is known of an integer or `bool` wherever it is defined. A `u64` that may pass INT64_MAX
// has the whole range of `int64_t`.
typedef struct {
  int64_t low, high;  // inclusive
  int zeros;          // it is a multiple of 2^zeros
} Range;

// What the runtime gives a launch plan: docs/manifest.md.
typedef enum {
  CONTEXT_WORKSPACE,
  CONTEXT_COUNTERS,
  CONTEXT_STATUS,
  CONTEXT_LOG,
  CONTEXT_QUEUE,
  CONTEXT_FIRST_SITE,
  CONTEXT_PROCESSORS,
  CONTEXT_SHARED,
} Context;

typedef enum {
  SPACE_PRIVATE,  // an array of one thread; of constant extent once flat, except on `ref`
  SPACE_SHARED,   // an array of one block
  SPACE_GLOBAL,   // a tensor, or workspace
  SPACE_CONSTANT  // a table
} Space;

// Describes a `tensor`, `table` or `array` node. The node, not this, is the buffer's identity.
// Once flat, every buffer has rank 1 and a tensor's stride is 1.
typedef struct Buffer {
  const char *name;
  Type element;
  int rank;
  Space space;
  bool read_only;  // nothing writes it during a launch, under any name
  bool streamed;   // read once, in whole cache lines, so not worth keeping near
  int margin;      // a load has this many elements on each side that may be read too
  int dealt;       // from 1, the index that is always an axis: each thread has its elements
  const struct Buffer *whole;  // the tensor that this is another view of, or NULL
  int alias_group;             // tensors that share a number above 0 may be the very same
  const uint64_t *data;        // a table's elements, as the bits of constants
  const Panels *panels;        // of a shared array that holds matrices, slot after slot
  bool is_awaited;             // asynchronous products accumulate in it
} Buffer;

typedef enum {
  COMBINE_ADD,
  COMBINE_MUL,
  COMBINE_MIN,
  COMBINE_MAX,
  COMBINE_AND,
  COMBINE_OR,
  COMBINE_XOR,
  // Two values: the extreme, and a u64 rank that grows in iteration order and is all ones for
  // none. Of equal extremes (-0 equals +0, and `nan` beats numbers) the lower rank stays.
  COMBINE_MIN_AT,
  COMBINE_MAX_AT,
  // The region starts with 2n `argument`s, the earlier n values first, and yields n.
  COMBINE_FUNCTION,
  COMBINE_EXCHANGE,          // atomics only
  COMBINE_COMPARE_EXCHANGE,  // atomics only: expected, then new; compares bits
  COMBINE_READ,              // atomics only: ignores its value, and changes nothing
  COMBINE_WRITE,             // atomics only: an exchange whose result nothing uses
} CombineKind;

// `accumulate` has n buffers, the indices that they share, and n values. It means
// `buffers[indices] = combine(buffers[indices], values)`, computed in the values' types.
typedef struct {
  CombineKind kind;
  int count;  // n
  bool commutative;
  const char *name;          // a function's: one name is one operator
  const uint64_t *identity;  // a function's, as the bits of constants
} Combiner;

typedef enum {
  ANNOTATION_TILE,
  ANNOTATION_SPLIT,
  ANNOTATION_FUSE,         // of the header's iterators
  ANNOTATION_FUSE_ARRAYS,  // `@fuse(t, ...)`
  ANNOTATION_VECTORIZE,
  ANNOTATION_PIPELINE,
  ANNOTATION_UNROLL,
  ANNOTATION_ORDER,
  ANNOTATION_GROUP,
  ANNOTATION_SERIAL,
  ANNOTATION_INDEPENDENT,
} AnnotationKind;

typedef struct {
  AnnotationKind kind;
  Span span;
  LIST(int64_t) values;         // for `@order`, positions in the header as it stands at that point
  LIST(const Buffer *) arrays;  // for `@fuse(t, ...)`
} Annotation;

// The iterators and annotations of one `for`, array definition or reduction, as written.
typedef struct {
  Span span;
  int iterators;
  LIST(Annotation) annotations;
} Header;

// What passes from one iteration to another, from the least binding to the most.
typedef enum {
  CARRIES_NOTHING,            // atomics and scatters aside
  CARRIES_REDUCTION,          // commutative accumulations into arrays of rank 0
  CARRIES_ORDERED_REDUCTION,  // some of them not commutative
  CARRIES_ARRAY_REDUCTION,    // accumulations into elements that an inner loop chooses
  CARRIES_SCAN,
  CARRIES_DEPENDENCE,
} Carries;

typedef enum {
  RUNS_IN_ORDER,
  RUNS_ON_GRID,  // each iteration on its own block, or thread in the fallback
  RUNS_AS_AXIS,  // all at once, across a block's threads
} Runs;

// A `for` takes start, start + step, ... below end; its step is positive.
typedef struct {
  // From the source.
  const char *name;
  const Header *header;  // shared by the loops of one header
  int position;          // in it, from 0
  bool reverse;          // the same values, last first
  bool over_block;       // its range is a block of `tiles`, or of `@tile`
  // From the analysis.
  Carries carries;
  bool left_early;  // by `break` or `return`
  Span exit;        // one that leaves it
  // What the annotations ask of this loop, once proved legal; 0 is not asked.
  int64_t tile, parts, vector, pipeline, unroll, group;
  bool fused;  // with the next loop of its header; the first of a fused run holds the requests
  bool serial;
  // From the schedule.
  bool walks;            // from one tile, part or piece to the next, so it is never an axis
  bool may_be_empty;     // though it is over a block
  bool seldom_full;      // so a path with no masks is not worth its code
  bool by_ticket;        // walks a scan, and may give each tile to a block
  bool apart;            // an axis that touches other elements than the statement before it
  const Nodes *scanned;  // if a scan can run at once: an accumulation for each accumulator
  Runs runs;
  Layout layout;  // of an axis
} Loop;

typedef struct {
  const char *name;         // of its entry point: the same in no other stage of the module
  int threads;              // in a block; 1 on the host
  int fewest_threads;       // that `choose-axes` may give it
  int cluster;              // blocks that run together and exchange values; 0 for no such groups
  int most_registers;       // of a thread; 0 leaves it to the assembler
  Node *assumed;            // while it is being tiled, the alignment that its launch has, or NULL
  bool tiled;               // has axes, rather than one thread for each grid iteration
  Region *fallback;         // while it is being tiled, its region as it was before
  const char *description;  // for `--explain`
  const char *outline;      // its marks in the manifest, each after a space; or NULL
  const char *splittable;   // the name of the loop that a `@split` would apply to, or NULL
  Crew *crew;               // of a stage with products, or NULL
  bool fills;               // it is the crew's fillers, and the next statement is its workers
  bool is_early;            // the launch before it may write its inputs until its `follow`
  bool is_chained;          // it may read the launch's inputs before its `follow`
} Stage;

struct Node {
  Operation operation;
  Type type;  // TYPE_VOID for no value, and for buffers
  int id;     // in order of creation within its kernel
  int operand_count;
  Node **operands;
  uint64_t number;  // see operations.h; an `atomic`'s CombineKind
  Range range;
  union {
    const Buffer *buffer;      // tensor, table, array
    const Combiner *combiner;  // accumulate, combine_threads, scan
    Loop *loop;                // for: its own
    Stage *stage;              // stage: its own
    const char *name;          // input, name
    const Product *product;    // contract, multiply
    const MapShape *box;       // map
  };
  Span span;  // an expression may have that of the first text that gave it
  // Statements only.
  Region *parent, *regions[2];
  Node *previous, *next;
};

// The statement in hand may be removed or moved.
#define EACH_STATEMENT(statement, region)                            \
  for (Node *statement = (region)->first, *after_##statement = NULL; \
       (statement) && (after_##statement = (statement)->next, true); \
       (statement) = after_##statement)

static inline bool has_trait(const Node *node, unsigned traits) {
  return (operations[node->operation].traits & traits) != 0;
}

// Constants. Integers are kept sign- or zero-extended to 64 bits; an f32's bits are the low 32.
static inline bool is_constant(const Node *node) { return node->operation == IR_CONSTANT; }
static inline int64_t integer_of(const Node *constant) { return (int64_t)constant->number; }
bool is_integer_constant(const Node *node, int64_t value);  // `bool` too
double float_of(const Node *constant);

// Accesses: load, store, atomic, accumulate, the wide ones and arrive.
static inline bool is_access(const Node *node) { return has_trait(node, READS | WRITES); }
static inline bool is_wide_access(const Node *node) {
  return node->operation == IR_LOAD_WIDE || node->operation == IR_STORE_WIDE;
}
static inline bool has_combiner(const Node *node) {
  return node->operation == IR_ACCUMULATE || node->operation == IR_COMBINE_THREADS ||
         node->operation == IR_SCAN;
}
int access_buffer_count(const Node *access);  // they are the first operands
int access_rank(const Node *access);
int access_count(const Node *access);  // of elements
Node **access_indices(const Node *access);
Node **access_values(const Node *access);  // what follows the indices, and a wide access's mask
// The wide load whose elements these all are, in order; or NULL.
const Node *whole_load(Node *const *values, int count);
static inline Node *buffer_extent(const Node *buffer, int axis) { return buffer->operands[axis]; }
static inline Node *tensor_stride(const Node *tensor, int axis) {
  return tensor->operands[tensor->buffer->rank + axis];
}
static inline Node *tensor_address(const Node *tensor) {
  return tensor->operands[tensor->operand_count - 1];
}
bool may_share_memory(const Node *buffer, const Node *other);

// Structure.
static inline bool is_loop(const Node *node) {
  return node->operation == IR_FOR || node->operation == IR_WHILE;
}
Node *owner_of(const Node *statement);                        // the statement around it, or NULL
Node *stage_around(const Node *statement);                    // or NULL
bool is_inside(const Node *statement, const Node *ancestor);  // strictly
Node *only_statement(const Region *region);                   // or NULL
const Annotation *last_annotation(const Node *loop, AnnotationKind kind);  // in its header, or NULL
void remove_statement(Node *statement);
void insert_statement(Region *region, Node *before_or_null, Node *statement);
void move_statement(Region *region, Node *before_or_null, Node *statement);
void replace_statements(Region *region, Region *source);  // which is left empty

// Calls `visit` on each statement at any depth, outer ones first, until it returns true, and
// returns that statement. `find_within` starts with the statement itself.
typedef bool Visit(Node *node, void *state);
Node *find_statement(const Region *region, Visit *visit, void *state);
Node *find_within(Node *statement, Visit *visit, void *state);
Node *find_operation(const Region *region, Operation operation);
Nodes collect_statements(Arena *arena, const Region *region);  // all of them, in that order
Nodes collect_within(Arena *arena, Node *statement);

// A table keyed by node. All zeros is the empty one, and a missing entry is NULL.
typedef struct {
  struct NodeMapEntry *entries;
  int count, capacity;
} NodeMap;
void *map_get(const NodeMap *map, const Node *key);
void map_put(Arena *arena, NodeMap *map, const Node *key, void *value);
void map_clear(NodeMap *map);

// Calls `visit` once on each node that `value` is computed from, itself included, until it returns
// true. The search does not look into the operands of statements.
Node *find_operand(Node *value, Visit *visit, void *state);
bool depends_on(Node *value, const Node *other);
bool depends_on_operation(Node *value, Operation operation);
Visit uses_value;  // an operand of the statement depends on the node
bool varies_within(Node *value, const Node *statement);  // names it, or a statement inside it
bool range_varies_within(const Node *loop, const Node *statement);
bool needs_body(Node *value, const Node *loop);  // names a statement inside it
bool is_plan_operation(const Node *node);        // IN_PLAN, for its type
bool is_launch_value(Node *value);               // the plan can compute it from the inputs alone

#endif
