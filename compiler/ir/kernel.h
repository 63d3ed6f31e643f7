// One kernel in one configuration: every `case`, `tune`, `pick` and `const` name has its value.
#ifndef COMPILER_IR_KERNEL_H
#define COMPILER_IR_KERNEL_H

#include "compiler/ir/ir.h"

typedef enum { ROLE_SCALAR, ROLE_IN, ROLE_OUT, ROLE_INOUT } Role;

// Input registers are numbered in this order: each parameter (a scalar's value, or a tensor's
// address and then its strides if it is `strided`), then the sizes in order of first mention.
// A name that a `case` fixes, and an absent tensor, keep their registers.
typedef struct {
  const char *name;
  Span span;
  Role role;
  Type type;  // of the scalar, or the element
  int input;  // its first register
  int rank;
  Node *extents[MAX_RANK];  // launch values
  const char *extent_texts[MAX_RANK];
  bool strided, optional, absent;
  int alias_group;      // as in `Buffer`
  Node *default_value;  // a constant, or NULL
  Node *value;          // the `input`, the constant of a `case`, or the `tensor`; NULL if absent
} Parameter;

typedef struct {
  const char *name;
  int input;
} Size;

// A `case`, `tune` or `pick` name and its value.
typedef struct {
  const char *name, *text;  // the value as `-D` would spell it
  int input;                // of a `case` on a size or scalar, the register; else -1
  uint64_t bits;            // and what it must hold
} Setting;
typedef LIST(Setting) Settings;

typedef struct {
  Node *condition;  // a launch value
  Span span;
} Requirement;

typedef enum { SITE_FAULT, SITE_PRINT, SITE_SPAWN } SiteKind;

// A `print` argument is a string or a value. A `spawn` argument is a tensor or a value.
typedef struct {
  const char *text;  // a string, or NULL
  int parameter;     // the parent's tensor, or -1
  Type type;         // the next operand of the statement; else TYPE_VOID, as for an absent tensor
} SiteArgument;

// A place that reports to the runtime.
typedef struct {
  SiteKind kind;
  Span span;
  const char *text;  // a fault's message, or the kernel to spawn
  LIST(SiteArgument) arguments;
} Site;

typedef enum {
  REMARK_NOTE,      // stands alone
  REMARK_OUTCOME,   // of a request: under its annotation if one was written, and else alone
  REMARK_EXPECTED,  // likewise, but not worth a line where the compiler made the request itself
} RemarkKind;

// Something for `--explain` to say.
typedef struct {
  Span span;
  const char *text;
  RemarkKind kind;
  AnnotationKind request;  // of the header that holds `span`
} Remark;

typedef enum { MATH_DEFAULT, MATH_FAST, MATH_STRICT } MathMode;

struct Kernel {
  Arena *arena;  // its own, so that configurations can be compiled in parallel
  const char *name;
  Span span;
  bool imported;
  bool is_brood;  // it runs many children of a spawned kernel: passes/broods.h
  int serial;     // its place in the module
  // Kernels with one number differ only in `settings`, and follow each other in tuning order.
  int specialization;
  LIST(Parameter) parameters;
  LIST(Size) sizes;
  int input_count;
  Settings cases, settings;
  LIST(Requirement) requirements;
  bool has_key;
  Nodes keys;     // launch values
  Node *allowed;  // a launch value: the `where` clauses, and that each `pick` chooses this value
  int warps, cluster;  // 0 leaves it to the compiler
  int schedule;        // which of the automatic ones; -1 leaves it to the tuner
  MathMode math;
  bool debug;  // `-g`
  Region *body;
  LIST(Site) sites;
  LIST(const Header *) headers;  // those with annotations

  // From the passes.
  Node *workspace_bytes, *counter_bytes;  // launch values
  const char *plain_product;              // why a product runs as a plain loop, or NULL
  const char *dropped;                    // why this configuration is left out, or NULL
  bool has_other_schedules;               // they would give it other code
  LIST(Remark) remarks, warnings;         // the second, of the late passes

  int node_count;
  struct ExpressionTable *expressions;
};

typedef LIST(Kernel *) Kernels;

Kernel *kernel_create(Arena *parent);  // with an empty body, and allowed everywhere
// A copy that can go through the passes on its own. It shares the expressions made so far, so the
// original must outlive it.
Kernel *kernel_copy(Arena *parent, const Kernel *original);
int add_site(Kernel *kernel, Site site);
Nodes collect_stages(const Kernel *kernel);  // in the order of the manifest
void add_remark(Kernel *kernel, Span span, const char *format, ...) PRINTF_LIKE(3, 4);
// What became of a request of the loop at `span`: a REMARK_OUTCOME, and a REMARK_EXPECTED.
void add_outcome(Kernel *kernel, Span span, AnnotationKind request, const char *format, ...)
    PRINTF_LIKE(4, 5);
void add_expected(Kernel *kernel, Span span, AnnotationKind request, const char *format, ...)
    PRINTF_LIKE(4, 5);

#endif
