// Replaces `break`, `continue` and `return` by conditions on the statements that they would skip.
// A condition stays an expression where it can, so that the analyses see through it.
//   before:  for i in N { if i < 2 { continue; }  if x[i] < 0 { break; }  y[i] = 1; }
//   after:   var left = false;
//            for i in N { if !left { if !(i < 2) { if !(x[i] < 0) { y[i] = 1; } }  left = ...; } }
#include "compiler/analysis/survey.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

enum { MAX_EXITS = 1000 };  // to one place, since each nests what follows it a level deeper

// An exit that may have been taken, and has not yet arrived.
typedef struct {
  const Node *scope;
  Node *taken;
  Span span;
} Exit;
typedef LIST(Exit) Exits;

static Exits lower_statements(Rewriter *rewriter, Node *first);

static void add_exit(Kernel *kernel, Exits *exits, Exit added) {
  if (is_integer_constant(added.taken, false)) return;
  for (int i = 0; i < exits->count; i++) {
    Exit *known = &exits->items[i];
    if (known->scope != added.scope) continue;
    known->taken = make_binary(kernel, IR_OR, known->taken, added.taken);
    return;
  }
  APPEND(kernel->arena, *exits, added);
}

static Node *none_taken(Kernel *kernel, Exits exits) {
  Node *none = make_bool(kernel, true);
  for (int i = 0; i < exits.count; i++) {
    none = make_and(kernel, none, make_not(kernel, exits.items[i].taken));
  }
  return none;
}

static Exits lower_into(Rewriter *rewriter, Node *first, Region *region) {
  Builder outer = rewriter->builder;
  rewriter->builder = builder_in(&outer, region);
  Exits exits = lower_statements(rewriter, first);
  rewriter->builder = outer;
  return exits;
}

// Carries `taken` out of `region`, which is inside `statement`, in a variable.
static Node *build_flag(Rewriter *rewriter, Node *statement, Region *region, Node *taken) {
  Kernel *kernel = rewriter->builder.kernel;
  Builder before = builder_before(kernel, statement), inside = builder_in(&before, region);
  Node *flag = build_variable(&before, "left", make_bool(kernel, false));
  build_store(&inside, flag, NULL, taken);
  return flag;
}

static Exits lower_branches(Rewriter *rewriter, Node *condition, Node *if_true, Node *if_false) {
  if (is_constant(condition)) {
    return lower_statements(rewriter, integer_of(condition) ? if_true : if_false);
  }
  Kernel *kernel = rewriter->builder.kernel;
  Node *branch = build_if(&rewriter->builder, condition, TYPE_VOID);
  Exits exits = {0};
  for (int side = 0; side < 2; side++) {
    Exits inner = lower_into(rewriter, side == 0 ? if_true : if_false, branch->regions[side]);
    for (int i = 0; i < inner.count; i++) {
      Exit outer = inner.items[i];
      if (varies_within(outer.taken, branch)) {
        Node *flag = build_flag(rewriter, branch, branch->regions[side], outer.taken);
        outer.taken = build_load(&rewriter->builder, flag, NULL);
      } else {
        outer.taken =
            make_and(kernel, side == 0 ? condition : make_not(kernel, condition), outer.taken);
      }
      add_exit(kernel, &exits, outer);
    }
  }
  if (!branch->regions[0]->first && !branch->regions[1]->first) remove_statement(branch);
  return exits;
}

// The loop's first region becomes some loads, then one `if`: `stop_early_loops` relies on that.
static Exits lower_loop(Rewriter *rewriter, Node *loop) {
  Kernel *kernel = rewriter->builder.kernel;
  bool counted = loop->operation == IR_FOR;
  Node *copy = copy_head(rewriter, loop);
  Builder head = builder_in(&rewriter->builder, copy->regions[0]);
  Node *going_on = build_if(&head, make_bool(kernel, true), counted ? TYPE_VOID : TYPE_BOOL);
  if (!counted) {
    rewrite_into(rewriter, loop->regions[0], going_on->regions[0]);
    Builder ended = builder_in(&head, going_on->regions[1]);
    build_yield(&ended, make_bool(kernel, false));
    build_yield(&head, going_on);
  }
  Region *body = counted ? going_on->regions[0] : copy->regions[1];
  Exits exits = lower_into(rewriter, loop->regions[counted ? 0 : 1]->first, body);
  head.before = going_on;
  for (int i = 0; i < exits.count; i++) {
    Node *flag = build_flag(rewriter, copy, body, exits.items[i].taken);
    Node *not_left = make_not(kernel, build_load(&head, flag, NULL));
    going_on->operands[0] = make_and(kernel, going_on->operands[0], not_left);
    exits.items[i].taken = build_load(&rewriter->builder, flag, NULL);
  }
  if (counted && exits.count > 0) {
    copy->loop->left_early = true;
    copy->loop->exit = exits.items[0].span;
  }
  return exits;
}

static Exits lower_statement(Rewriter *rewriter, Node *statement) {
  Kernel *kernel = rewriter->builder.kernel;
  rewriter->builder.span = statement->span;
  Exits exits = {0};
  if (is_loop(statement)) return lower_loop(rewriter, statement);
  if (statement->operation == IR_IF) {
    return lower_branches(rewriter, rewrite_value(rewriter, statement->operands[0]),
                          statement->regions[0]->first, statement->regions[1]->first);
  }
  if (statement->operation == IR_LEAVE) {
    add_exit(kernel, &exits,
             (Exit){statement->operands[0], make_bool(kernel, true), statement->span});
    return exits;
  }
  Exits inner = lower_statements(rewriter, statement->regions[0]->first);
  for (int i = 0; i < inner.count; i++) {
    if (inner.items[i].scope != statement) add_exit(kernel, &exits, inner.items[i]);
  }
  return exits;
}

static Exits lower_statements(Rewriter *rewriter, Node *first) {
  const NodeMap *exiting = rewriter->state;
  Kernel *kernel = rewriter->builder.kernel;
  for (Node *statement = first; statement; statement = statement->next) {
    if (!map_get(exiting, statement)) {
      rewrite_statement(rewriter, statement);
      continue;
    }
    Exits exits = lower_statement(rewriter, statement);
    if (exits.count == 0) continue;
    Exits later = lower_branches(rewriter, none_taken(kernel, exits), statement->next, NULL);
    for (int i = 0; i < later.count; i++) add_exit(kernel, &exits, later.items[i]);
    return exits;
  }
  return (Exits){0};
}

static bool dissolve_scope(Rewriter *rewriter, Node *statement) {
  if (statement->operation != IR_SCOPE) return false;
  lower_statement(rewriter, statement);
  return true;
}

bool remove_exits(Compilation *compilation, Kernel *kernel) {
  NodeMap counts = {0};   // of the exits to each scope
  NodeMap exiting = {0};  // a set: the exits, and the statements that they leave
  Nodes statements = collect_statements(kernel->arena, kernel->body);
  for (int i = 0; i < statements.count; i++) {
    Node *statement = statements.items[i];
    if (statement->operation != IR_LEAVE) continue;
    int *count = map_get(&counts, statement->operands[0]);
    if (!count)
      map_put(kernel->arena, &counts, statement->operands[0], count = NEW(kernel->arena, int));
    if (++*count > MAX_EXITS) {
      report_error(compilation->diagnostics, statement->span,
                   "more than %d 'break', 'continue' or 'return' statements go to one place",
                   MAX_EXITS);
      return false;
    }
    for (Node *left = statement; left != statement->operands[0]; left = owner_of(left)) {
      map_put(kernel->arena, &exiting, left, left);
    }
  }
  rewrite_kernel(kernel, dissolve_scope, &exiting);
  return true;
}
