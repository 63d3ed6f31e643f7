#include "compiler/passes/schedule/join_nests.h"

#include <string.h>

#include "compiler/analysis/nest.h"
#include "compiler/ir/notation.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/schedule/pattern.h"

enum { MOST_STATEMENTS = 128 };  // of a joined nest

typedef struct {
  Nodes loops;
  Nodes statements;  // of its body, at any depth
} Nest;

static bool is_bare(Kernel *kernel, Node *node) {
  return node && node->operation == IR_FOR && node->loop->carries <= CARRIES_REDUCTION &&
         node->loop->header && !node->loop->header->annotations.count && is_long_loop(kernel, node);
}

static Region *body_of(const Nest *nest) {
  return nest->loops.items[nest->loops.count - 1]->regions[0];
}

static bool keeps_its_order(Node *node, void *unused) {
  (void)unused;
  return node->operation == IR_PRINT || node->operation == IR_SPAWN || node->operation == IR_ATOMIC;
}

// A bare nest with no long loop in its body.
static bool find_nest(Kernel *kernel, Node *first, Nest *nest) {
  for (Node *loop = first; is_bare(kernel, loop); loop = only_statement(loop->regions[0]))
    APPEND(kernel->arena, nest->loops, loop);
  if (!nest->loops.count || holds_long_loop(kernel, body_of(nest)->owner) ||
      find_within(first, keeps_its_order, NULL))
    return false;
  nest->statements = collect_statements(kernel->arena, body_of(nest));
  return nest->statements.count < MOST_STATEMENTS;
}

static bool is_own_element(Kernel *kernel, const Nest *nest, const Node *access) {
  for (int i = 0; i < nest->loops.count; i++) {
    bool is_named = false;
    for (int axis = 0; axis < access_rank(access); axis++) {
      Node *rest = make_sub(kernel, access_indices(access)[axis], nest->loops.items[i]);
      is_named |= !varies_within(rest, nest->loops.items[0]);
    }
    if (!is_named) return false;
  }
  return true;
}

static bool share_a_buffer(const Node *access, const Node *other) {
  for (int i = 0; is_access(access) && is_access(other) && i < access_buffer_count(access); i++) {
    for (int j = 0; j < access_buffer_count(other); j++) {
      if (may_share_memory(access->operands[i], other->operands[j])) return true;
    }
  }
  return false;
}

static bool is_same_element(Rewriter *renamer, const Node *access, const Node *later) {
  if (access->operands[0] != later->operands[0]) return false;
  for (int axis = 0; axis < access_rank(access); axis++) {
    if (access_indices(access)[axis] != rewrite_value(renamer, access_indices(later)[axis]))
      return false;
  }
  return true;
}

static bool have_equal_ranges(Rewriter *renamer, const Nest *first, const Nest *second) {
  if (first->loops.count != second->loops.count) return false;
  for (int i = 0; i < first->loops.count; i++) {
    Node *loop = first->loops.items[i], *twin = second->loops.items[i];
    if (memcmp(loop->operands, rewrite_operands(renamer, twin), 3 * sizeof(Node *)) != 0)
      return false;
    rewriter_bind(renamer, twin, loop);
  }
  return true;
}

// Whether that is legal, and saves a trip through memory.
static bool should_join(Rewriter *renamer, const Nest *first, const Nest *second) {
  bool saves = false;
  for (int i = 0; i < first->statements.count * second->statements.count; i++) {
    const Node *access = first->statements.items[i / second->statements.count];
    const Node *later = second->statements.items[i % second->statements.count];
    if (!share_a_buffer(access, later)) continue;
    bool meet = is_same_element(renamer, access, later) &&
                is_own_element(renamer->builder.kernel, first, access);
    if (!meet && (has_trait(access, WRITES) || has_trait(later, WRITES))) return false;
    saves |= meet;
  }
  return saves;
}

// What the first nest has surely left in the element that `load` reads, or NULL.
static Node *find_stored(Rewriter *rewriter, const Nest *first, const Node *load) {
  Node *stored = NULL;
  Nodes earlier = collect_statements(rewriter->builder.kernel->arena, body_of(first));
  for (int i = 0; i < earlier.count; i++) {
    Node *write = earlier.items[i];
    if (!has_trait(write, WRITES) || !share_a_buffer(write, load)) continue;
    bool is_sure = write->operation == IR_STORE && write->parent == body_of(first) &&
                   is_same_element(rewriter, write, load);
    stored = is_sure ? access_values(write)[0] : NULL;
  }
  return stored;
}

static bool forward(Rewriter *rewriter, Node *load) {
  const Nest *first = rewriter->state;
  if (load->operation != IR_LOAD || rewriter->builder.region != body_of(first)) return false;
  Node *stored = find_stored(rewriter, first, load);
  if (!stored) return false;
  Type element = load->operands[0]->buffer->element;
  rewriter_bind(rewriter, load, make_convert(rewriter->builder.kernel, element, stored));
  return true;
}

static bool try_to_join(Kernel *kernel, const Nest *first, Node *next) {
  Nest second = {0};
  Rewriter rewriter = {
      {.kernel = kernel, .region = body_of(first)}, .hook = forward, .state = (void *)first};
  if (!find_nest(kernel, next, &second) ||
      first->statements.count + second.statements.count > MOST_STATEMENTS ||
      !have_equal_ranges(&rewriter, first, &second) || !should_join(&rewriter, first, &second))
    return false;
  for (int i = 0; i < first->loops.count; i++) {
    Loop *loop = first->loops.items[i]->loop;
    if (second.loops.items[i]->loop->carries) loop->carries = second.loops.items[i]->loop->carries;
  }
  rewrite_statements(&rewriter, body_of(&second));
  Node *joined = first->loops.items[0];
  add_remark(kernel, next->span, "'%s' is joined with the loop of %s", next->loop->name,
             place_text(kernel, joined->span));
  move_statement(next->parent, next, joined);
  remove_statement(next);
  return true;
}

// Such as the start of a reduction.
static bool may_pass(const Nest *nest, const Node *statement) {
  if (statement->operation == IR_ARRAY) return true;
  if (statement->operation != IR_LOAD && statement->operation != IR_STORE) return false;
  for (int i = 0; i < nest->statements.count; i++) {
    const Node *access = nest->statements.items[i];
    if (share_a_buffer(access, statement) &&
        (has_trait(access, WRITES) || has_trait(statement, WRITES)))
      return false;
  }
  return true;
}

static bool join_with_next(Kernel *kernel, Node *statement) {
  Nest first = {0};
  if (!find_nest(kernel, statement, &first)) return false;
  Node *next = statement->next;
  while (next && may_pass(&first, next)) next = next->next;
  return try_to_join(kernel, &first, next);
}

void join_nests(Kernel *kernel, Region *region) {
  for (Node *statement = region->first; statement; statement = statement->next) {
    while (join_with_next(kernel, statement)) continue;
    bool is_in_order =
        statement->operation != IR_FOR || statement->loop->carries == CARRIES_DEPENDENCE;
    for (int i = 0; is_in_order && i < operations[statement->operation].regions; i++)
      join_nests(kernel, statement->regions[i]);
  }
}
