// Gives a kernel with `strided` tensors a copy for the common layouts, in which the later passes
// see which loop runs along memory.
//   before:  BODY
//   after:   if x.stride1 == 1 { BODY } else if x.stride0 == 1 { BODY } else { BODY }
#include "compiler/passes/passes.h"
#include "compiler/passes/schedule/branches.h"
#include "compiler/passes/schedule/strides.h"

enum {
  MOST_COPIED = 300,  // statements, in all the copies
  MOST_LAYOUTS = 4,
  MOST_VIEWS = 32,
};

typedef struct {
  Kernel *kernel;
  Nodes tensors;
  uint32_t matrices, inputs;  // a bit for each tensor: those with several axes; those only read
} Views;

static bool in_long_loop(Kernel *kernel, const Node *statement) {
  const Node *owner = owner_of(statement);
  return owner && (is_long_loop(kernel, owner) || in_long_loop(kernel, owner));
}

static bool is_view(const Node *buffer) {
  int rank = buffer->buffer->rank;
  return buffer->operation == IR_TENSOR && rank > 0 &&
         tensor_stride(buffer, rank - 1)->operation == IR_INPUT;
}

static bool note_view(Node *access, void *state) {
  Views *views = state;
  if (!is_access(access) || !is_view(access->operands[0]) || !in_long_loop(views->kernel, access))
    return false;
  Node *tensor = access->operands[0];
  for (int i = 0; i < views->tensors.count; i++) {
    if (views->tensors.items[i] == tensor) return false;
  }
  if (tensor->buffer->rank > 1) views->matrices |= 1U << views->tensors.count;
  if (tensor->buffer->read_only) views->inputs |= 1U << views->tensors.count;
  APPEND(views->kernel->arena, views->tensors, tensor);
  return views->tensors.count == MOST_VIEWS;
}

// A layout has a bit for each tensor that is column-major. The others are row-major.
typedef LIST(uint32_t) Layouts;

static void add_layout(Kernel *kernel, Layouts *layouts, uint32_t layout) {
  for (int i = 0; i < layouts->count; i++) {
    if (layouts->items[i] == layout) return;
  }
  APPEND(kernel->arena, *layouts, layout);
}

// The likeliest first.
static Layouts list_layouts(const Views *views) {
  Layouts layouts = {0};
  add_layout(views->kernel, &layouts, 0);
  add_layout(views->kernel, &layouts, views->matrices);
  add_layout(views->kernel, &layouts, views->matrices & views->inputs);
  for (int i = 0; i < views->tensors.count; i++)
    add_layout(views->kernel, &layouts, views->matrices & 1U << i);
  return layouts;
}

static Node *has_layout(const Views *views, uint32_t layout) {
  Node *all = make_bool(views->kernel, true);
  for (int i = 0; i < views->tensors.count; i++) {
    const Node *tensor = views->tensors.items[i];
    Node *stride = tensor_stride(tensor, layout >> i & 1 ? 0 : tensor->buffer->rank - 1);
    all = make_and(views->kernel, all, make_with(views->kernel, IR_EQ, stride, 1));
  }
  return all;
}

bool specialize_views(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Views views = {.kernel = kernel};
  find_statement(kernel->body, note_view, &views);
  if (!views.tensors.count) return true;
  int affordable = MOST_COPIED / collect_statements(kernel->arena, kernel->body).count;
  Region *body = kernel->body;
  kernel->body = new_region(kernel);
  Node *always = make_bool(kernel, true);
  Node *whole = build_if(&(Builder){kernel, kernel->body, NULL, kernel->span}, always, TYPE_VOID);
  replace_statements(whole->regions[0], body);
  Chain chain = open_chain(kernel, whole);
  Layouts layouts = list_layouts(&views);
  for (int i = 0; i < layouts.count && i < MOST_LAYOUTS && i < affordable; i++)
    add_branch(&chain, has_layout(&views, layouts.items[i]));
  add_branch(&chain, always);
  return true;
}
