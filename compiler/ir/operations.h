// Every operation of the IR. The enum, the printer and the verifier all expand this list.
//
// Arithmetic has Tile's meaning and never traps: integers wrap, `div rem cdiv mod` by zero give 0,
// shift counts are modulo the width, and float `min` and `max` return `nan` and put -0 below +0.
// Operands have the result's type unless a row says otherwise; that type tells signedness.
#ifndef COMPILER_IR_OPERATIONS_H
#define COMPILER_IR_OPERATIONS_H

#include "lang/type.h"

enum { VARIADIC = -1 };

enum {
  PURE = 1 << 0,         // an expression: in no region, shared, and never changed
  COMMUTATIVE = 1 << 1,  // in its two operands
  COMPARES = 1 << 2,     // gives a `bool`
  IN_PLAN = 1 << 3,      // the launch plan can compute it (`rem` and `mod` for integers only)
  READS = 1 << 4,        // the buffer in operand 0
  WRITES = 1 << 5,       // likewise
  EFFECT = 1 << 6,       // something else that must not be dropped or repeated
  TOGETHER = 1 << 7,     // all threads of the warp or block must reach it
};

// clang-format off
#define OPERATIONS(X) /* spelling, operands, regions, traits */                                    \
  /* Leaves. `number` holds the bits, the input register, the `Context` or the position. */        \
  X(IR_CONSTANT,     "constant",     0, 0, PURE | IN_PLAN)                                         \
  X(IR_INPUT,        "input",        0, 0, PURE | IN_PLAN)                                         \
  X(IR_CONTEXT,      "context",      0, 0, PURE | IN_PLAN)                                         \
  X(IR_PARAMETER,    "parameter",    0, 0, PURE) /* operand `number + 1` of the stage */           \
  X(IR_BLOCK_INDEX,  "block_index",  0, 0, PURE) /* i64 */                                         \
  X(IR_THREAD_INDEX, "thread_index", 0, 0, PURE) /* i32 */                                         \
  X(IR_WARP_INDEX,   "warp_index",   0, 0, PURE) /* i32, known to be the same in every lane */     \
  /* Numbers; `and or xor not eq ne select` also take `bool`. */                                   \
  X(IR_ADD,      "add",      2, 0, PURE | IN_PLAN | COMMUTATIVE)                                   \
  X(IR_SUB,      "sub",      2, 0, PURE | IN_PLAN)                                                 \
  X(IR_MUL,      "mul",      2, 0, PURE | IN_PLAN | COMMUTATIVE)                                   \
  X(IR_DIV,      "div",      2, 0, PURE | IN_PLAN)                                                 \
  X(IR_REM,      "rem",      2, 0, PURE | IN_PLAN) /* the dividend's sign */                       \
  X(IR_MOD,      "mod",      2, 0, PURE | IN_PLAN) /* the divisor's sign */                        \
  X(IR_MIN,      "min",      2, 0, PURE | IN_PLAN | COMMUTATIVE)                                   \
  X(IR_MAX,      "max",      2, 0, PURE | IN_PLAN | COMMUTATIVE)                                   \
  X(IR_NEG,      "neg",      1, 0, PURE | IN_PLAN)                                                 \
  X(IR_ABS,      "abs",      1, 0, PURE | IN_PLAN)                                                 \
  X(IR_EQ,       "eq",       2, 0, PURE | IN_PLAN | COMPARES | COMMUTATIVE)                        \
  X(IR_NE,       "ne",       2, 0, PURE | IN_PLAN | COMPARES | COMMUTATIVE) /* true for `nan` */   \
  X(IR_LT,       "lt",       2, 0, PURE | IN_PLAN | COMPARES)                                      \
  X(IR_LE,       "le",       2, 0, PURE | IN_PLAN | COMPARES)                                      \
  X(IR_SELECT,   "select",   3, 0, PURE | IN_PLAN) /* condition, if true, if false */              \
  /* Integers. */                                                                                  \
  X(IR_CDIV,     "cdiv",     2, 0, PURE | IN_PLAN)                                                 \
  X(IR_DIGIT,    "digit",    2, 0, PURE) /* a - a / b * b, used only where 0 <= a and 0 < b */     \
  X(IR_AND,      "and",      2, 0, PURE | IN_PLAN | COMMUTATIVE)                                   \
  X(IR_OR,       "or",       2, 0, PURE | IN_PLAN | COMMUTATIVE)                                   \
  X(IR_XOR,      "xor",      2, 0, PURE | IN_PLAN | COMMUTATIVE)                                   \
  X(IR_NOT,      "not",      1, 0, PURE | IN_PLAN)                                                 \
  X(IR_SHL,      "shl",      2, 0, PURE | IN_PLAN)                                                 \
  X(IR_SHR,      "shr",      2, 0, PURE | IN_PLAN)                                                 \
  X(IR_MULHI,    "mulhi",    2, 0, PURE | IN_PLAN | COMMUTATIVE)                                   \
  X(IR_CLZ,      "clz",      1, 0, PURE | IN_PLAN)                                                 \
  X(IR_POPCOUNT, "popcount", 1, 0, PURE | IN_PLAN)                                                 \
  /* Floats. */                                                                                    \
  X(IR_FLOOR, "floor", 1, 0, PURE | IN_PLAN)                                                       \
  X(IR_CEIL,  "ceil",  1, 0, PURE | IN_PLAN)                                                       \
  X(IR_ROUND, "round", 1, 0, PURE | IN_PLAN)                                                       \
  X(IR_TRUNC, "trunc", 1, 0, PURE | IN_PLAN)                                                       \
  X(IR_FMA,   "fma",   3, 0, PURE)                                                                 \
  X(IR_SQRT,  "sqrt",  1, 0, PURE)                                                                 \
  X(IR_RSQRT, "rsqrt", 1, 0, PURE)                                                                 \
  X(IR_EXP,   "exp",   1, 0, PURE)                                                                 \
  X(IR_EXP2,  "exp2",  1, 0, PURE)                                                                 \
  X(IR_EXPM1, "expm1", 1, 0, PURE)                                                                 \
  X(IR_LOG,   "log",   1, 0, PURE)                                                                 \
  X(IR_LOG2,  "log2",  1, 0, PURE)                                                                 \
  X(IR_LOG1P, "log1p", 1, 0, PURE)                                                                 \
  X(IR_POW,   "pow",   2, 0, PURE)                                                                 \
  X(IR_SIN,   "sin",   1, 0, PURE)                                                                 \
  X(IR_COS,   "cos",   1, 0, PURE)                                                                 \
  X(IR_ATAN2, "atan2", 2, 0, PURE)                                                                 \
  X(IR_TANH,  "tanh",  1, 0, PURE)                                                                 \
  X(IR_ERF,   "erf",   1, 0, PURE)                                                                 \
  /* Casts, as the language defines them, from an operand of any value type. */                    \
  X(IR_CONVERT, "convert", 1, 0, PURE | IN_PLAN) /* to `bool` is `!= 0` */                         \
  X(IR_BITCAST, "bitcast", 1, 0, PURE | IN_PLAN)                                                   \
  X(IR_NARROW,  "narrow",  1, 0, PURE) /* casts to the narrow type `number`, and widens again */   \
  X(IR_ENCODE,  "encode",  1, 0, PURE) /* f32 to the bits of narrow float `number`, as an i32 */   \
  X(IR_DECODE,  "decode",  1, 0, PURE) /* and back, from the low bits of an i32 */                 \
  X(IR_ELEMENT, "element", 1, 0, PURE) /* value `number` of a `load_wide` */                       \
  X(IR_WORD,    "word",    1, 0, PURE) /* u32 `number` of a `load_matrices` */                     \
  /* Buffers: see `Buffer`. */                                                                     \
  X(IR_TENSOR, "tensor", VARIADIC, 0, PURE) /* extents, strides, u64 address */                    \
  X(IR_TABLE,  "table",  1,        0, PURE) /* extent */                                           \
  X(IR_ARRAY,  "array",  VARIADIC, 0, 0)    /* extents; undefined until written */                 \
  /* Accesses: the buffer, an i64 index from 0 for each extent, then values. Loads widen, and */   \
  /* stores round or wrap a value of the widened type. */                                          \
  X(IR_LOAD,       "load",       VARIADIC, 0, READS)                                               \
  X(IR_STORE,      "store",      VARIADIC, 0, WRITES)                                              \
  X(IR_ATOMIC,     "atomic",     VARIADIC, 0, READS | WRITES) /* relaxed; gives the old value */   \
  X(IR_ACCUMULATE, "accumulate", VARIADIC, 1, READS | WRITES) /* see `Combiner` */                 \
  /* Control. */                                                                                   \
  X(IR_FOR,      "for",      3,        1, 0) /* start, end, step; its value is the iterator */     \
  X(IR_WHILE,    "while",    0,        2, 0) /* a region that yields the condition; the body */    \
  X(IR_IF,       "if",       1,        2, 0) /* has a value if both regions yield one */           \
  X(IR_SCOPE,    "scope",    0,        1, 0)                                                       \
  X(IR_LEAVE,    "leave",    1,        0, EFFECT) /* goes to the end of an enclosing `scope` */    \
  X(IR_ARGUMENT, "argument", 0,        0, 0)      /* value `number` given to a combiner */         \
  X(IR_YIELD,    "yield",    VARIADIC, 0, EFFECT) /* ends a region with values */                  \
  X(IR_NAME,     "name",     VARIADIC, 0, EFFECT) /* for a debugger: see names.h */                \
  /* Reports to the runtime. `number` indexes the kernel's sites. */                               \
  X(IR_FAULT, "fault", 0,        0, EFFECT)                                                        \
  X(IR_PRINT, "print", VARIADIC, 0, EFFECT) /* the values */                                       \
  X(IR_SPAWN, "spawn", VARIADIC, 0, EFFECT) /* the scalar arguments */                             \
  /* Stages. Outside them, statements are the launch plan's. */                                    \
  X(IR_STAGE,     "stage",     VARIADIC, 1, EFFECT) /* blocks, then its parameters */              \
  X(IR_READ_BACK, "read_back", 1,        0, EFFECT) /* waits, and loads from a u64 address */      \
  /* u32 counters, an index, a count: true in the last of `count` blocks to get here, which then */\
  /* sees what the others wrote before. It leaves the counter at zero. */                          \
  X(IR_ARRIVE, "arrive", 3, 0, READS | WRITES | TOGETHER)                                          \
  /* u64 counters and an index: adds 1 there for the block, and gives the count before. */         \
  X(IR_TICKET, "ticket", 2, 0, READS | WRITES | TOGETHER)                                          \
  /* A store to a shared array in every block of the cluster, which waits for theirs. Runs once. */\
  X(IR_EXCHANGE, "exchange", 3, 0, WRITES | TOGETHER)                                              \
  /* Tiles. Variables that are copied in several threads: each copy becomes the combination of all. */ \
  X(IR_COMBINE_THREADS, "combine_threads", VARIADIC, 1, READS | WRITES | TOGETHER)                 \
  /* n variables of an axis's element, and n that are carried. In the axis's order, each element */\
  /* takes the carried values and combines its own into them. The links, number and count of a */  \
  /* tile may follow: the carried values then first take in the earlier tiles, of other blocks. */ \
  X(IR_SCAN, "scan", VARIADIC, 1, READS | WRITES | TOGETHER)                                       \
  /* Threads. Wide accesses move `number` elements (1, 2, 4, ...) aligned to their whole size. */  \
  X(IR_LOAD_WIDE,  "load_wide",  3,        0, READS)  /* buffer, offset, mask; zeros if masked */       \
  X(IR_STORE_WIDE, "store_wide", VARIADIC, 0, WRITES) /* buffer, offset, mask, values */           \
  /* Buffer, two wide loads, an i32 count: the elements from that one on, as if loaded. */         \
  X(IR_SHIFT_WIDE, "shift_wide", 4,        0, 0)                                                   \
  X(IR_PREFETCH,   "prefetch",   3,        0, EFFECT) /* buffer, offset, mask: only a hint */      \
  X(IR_SETTLE,     "settle",     1,        0, 0) /* its operand, computed no later than here */    \
  X(IR_SHUFFLE,    "shuffle",    1,        0, TOGETHER) /* the value in lane `lane ^ number` */    \
  X(IR_BARRIER,    "barrier",    0,        0, EFFECT | TOGETHER) /* of `number` threads; 0 is all */ \
  X(IR_FENCE,      "fence",      0,        0, EFFECT) /* acquires and releases, device-wide */     \
  /* Products, in tiles: see products.h. `number` names a ring, or is a `turn`'s 1 to take it. */  \
  X(IR_ACQUIRE, "acquire", VARIADIC, 0, EFFECT | TOGETHER) /* its tiles; gives an i32 slot */      \
  X(IR_HOLD,    "hold",    0,        0, EFFECT | TOGETHER) /* the slot is to be released next */   \
  X(IR_RELEASE, "release", 0,        0, EFFECT | TOGETHER) /* a held slot, if any, to the others */ \
  X(IR_TURN,    "turn",    0,        0, EFFECT | TOGETHER)                                         \
  /* The accumulator, then each factor's tile and slot. A held one has an array and its count. */  \
  /* A tile through which the workers pass that one may follow. */                                 \
  X(IR_CONTRACT, "contract", VARIADIC, 0, EFFECT | TOGETHER)                                       \
  /* A staging array, a value, a tensor; a map and coordinates, or an offset and a row's stride. */ \
  X(IR_STORE_TILE, "store_tile", VARIADIC, 0, EFFECT | TOGETHER)                                   \
  /* Products, in threads. A `multiply` has an array and an index for each accumulator, and then */ \
  /* each factor as words, or as a tile and an offset. If `number` is 1, a mask follows. */        \
  X(IR_MULTIPLY,      "multiply",      VARIADIC, 0, EFFECT | TOGETHER)                             \
  X(IR_AWAIT,         "await",         0,        0, EFFECT | TOGETHER) /* all but `number` of those */ \
  X(IR_PACK,          "pack",          VARIADIC, 0, 0) /* values, as a u32 of the type `number` */ \
  /* A tile and each lane's line of four 8x8 matrices, transposed if `number` is 1. */             \
  X(IR_LOAD_MATRICES, "load_matrices", 2,        0, TOGETHER)                                      \
  X(IR_KEEP_REGISTERS, "keep_registers", 0,      0, EFFECT | TOGETHER) /* `number` a thread */     \
  /* Signals: an array of them and an index. A phase ends at its count of arrivals, once the */    \
  /* copies that it tracks have landed. A warp arrives, expects and copies boxes as one. */        \
  X(IR_OPEN_SIGNAL,  "open_signal",  3, 0, EFFECT) /* the count */                                 \
  /* Whether the pair's other block too. With `number` each lane counts, and else the warp. */     \
  X(IR_SIGNAL,       "signal",       3, 0, EFFECT | TOGETHER)                                      \
  X(IR_WAIT,         "wait",         3, 0, EFFECT | TOGETHER) /* for a phase of this i32 parity */ \
  X(IR_EXPECT,       "expect",       2, 0, EFFECT | TOGETHER) /* `number` bytes of boxes */        \
  X(IR_TRACK_COPIES, "track_copies", 2, 0, EFFECT) /* a thread arrives as its own land */          \
  /* Asynchronous copies. A tile and an offset come first. */                                      \
  X(IR_COPY,      "copy",      5,        0, EFFECT) /* tensor, offset, mask: `number` elements, or 0s */ \
  X(IR_MAP,       "map",       VARIADIC, 0, 0) /* see `MapShape` */                                     \
  /* A map, a signal, coordinates. If `number` is 1, it goes to both blocks of the pair. */        \
  X(IR_LOAD_BOX,  "load_box",  VARIADIC, 0, EFFECT | TOGETHER)                                     \
  X(IR_STORE_BOX, "store_box", VARIADIC, 0, EFFECT | TOGETHER) /* a map, coordinates */            \
  X(IR_AWAIT_BOXES,  "await_boxes",  0, 0, EFFECT | TOGETHER) /* all but `number` stores have read */ \
  X(IR_AWAIT_COPIES, "await_copies", 0, 0, EFFECT)                                                 \
  X(IR_PUBLISH,      "publish",      0, 0, EFFECT) /* earlier stores, to boxes and groups' products */ \
  /* Waits for the launch before this one, and lets the next start up to its own such wait. */     \
  X(IR_FOLLOW,          "follow",          0, 0, EFFECT)                                           \
  X(IR_WARP_BARRIER,    "warp_barrier",    0, 0, EFFECT | TOGETHER)                                \
  X(IR_CLUSTER_BARRIER, "cluster_barrier", 0, 0, EFFECT | TOGETHER)
// clang-format on

typedef enum { OPERATIONS(AS_ENUMERATOR) OPERATION_COUNT } Operation;

typedef struct {
  const char *spelling;
  int operands, regions;
  unsigned traits;
} OperationInfo;

extern const OperationInfo operations[OPERATION_COUNT];

#endif
