// Tests each index that is not proved to be inside its extent. `ref` trusts no proof.
//   before:  y[i] = x[column[i]];
//   after:   let c = column[i];  y[i] = if 0 <= c && c < C { x[c] } else { fault; 0 };
#include "compiler/analysis/bounds.h"
#include "compiler/ir/notation.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

// The axes of an access that need a test.
typedef struct {
  bool axes[MAX_RANK];
} Guard;

static const char *describe_axis(Arena *arena, const Node *access, int axis) {
  const Buffer *buffer = access->operands[0]->buffer;
  if (buffer->rank == 1) return arena_format(arena, "'%s'", buffer->name);
  return arena_format(arena, "axis %d of '%s'", axis, buffer->name);
}

static void build_guarded(Rewriter *rewriter, Node *access, const Guard *guard, int axis) {
  while (axis < access_rank(access) && !guard->axes[axis]) axis++;
  if (axis == access_rank(access)) {
    copy_statement(rewriter, access);
    return;
  }
  Kernel *kernel = rewriter->builder.kernel;
  Node *index = rewrite_value(rewriter, access_indices(access)[axis]);
  Node *extent = buffer_extent(rewrite_value(rewriter, access->operands[0]), axis);
  Node *inside = make_and(kernel, make_binary(kernel, IR_LE, make_index(kernel, 0), index),
                          make_binary(kernel, IR_LT, index, extent));
  Builder outer = rewriter->builder;
  Node *test = build_if(&outer, inside, access->type);
  Builder outside = builder_in(&outer, test->regions[1]);
  build_fault(&outside, arena_format(kernel->arena, "an index is outside %s",
                                     describe_axis(kernel->arena, access, axis)));
  rewriter->builder = builder_in(&outer, test->regions[0]);
  build_guarded(rewriter, access, guard, axis + 1);
  if (access->type != TYPE_VOID) {
    build_yield(&rewriter->builder, rewrite_value(rewriter, access));
    build_yield(&outside, make_constant(kernel, access->type, 0));
    rewriter_bind(rewriter, access, test);
  }
  rewriter->builder = outer;
}

static bool guard_access(Rewriter *rewriter, Node *statement) {
  const Guard *guard = map_get(rewriter->state, statement);
  if (guard) build_guarded(rewriter, statement, guard, 0);
  return guard != NULL;
}

static bool guard_access_fully(Rewriter *rewriter, Node *statement) {
  if (!is_access(statement)) return false;
  Guard guard;
  for (int axis = 0; axis < MAX_RANK; axis++) guard.axes[axis] = true;
  build_guarded(rewriter, statement, &guard, 0);
  return true;
}

// False if the access is sure to fail.
static bool choose_guard(Diagnostics *diagnostics, const Survey *survey, Node *access,
                         NodeMap *guards) {
  Arena *arena = survey->arena;
  Guard guard = {0};
  for (int axis = 0; axis < access_rank(access); axis++) {
    Bounds bounds = index_bounds(survey, access, axis);
    if (bounds == ALWAYS_INSIDE) continue;
    const char *where = describe_axis(arena, access, axis);
    if (bounds == ALWAYS_OUTSIDE) {
      report_error(diagnostics, access->span, "this index is always outside %s, whose extent is %s",
                   where, value_text(arena, buffer_extent(access->operands[0], axis)));
      return false;
    }
    add_remark(survey->kernel, access->span, "guarded: the index may be outside %s", where);
    guard.axes[axis] = true;
    map_put(arena, guards, access, arena_copy(arena, &guard, sizeof guard));
  }
  return true;
}

bool guard_accesses(Compilation *compilation, Kernel *kernel) {
  Survey *survey = survey_kernel(&compilation->analysis, kernel);
  NodeMap guards = {0};
  bool legal = true;
  for (int i = 0; i < survey->statements.count; i++) {
    Node *statement = survey->statements.items[i];
    if (is_access(statement))
      legal &= choose_guard(compilation->diagnostics, survey, statement, &guards);
  }
  if (guards.count > 0) rewrite_kernel(kernel, guard_access, &guards);
  survey_free(survey);
  return legal;
}

bool guard_every_access(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  rewrite_kernel(kernel, guard_access_fully, NULL);
  return true;
}
