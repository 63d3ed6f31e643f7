//   before:  kernel part(x: f32[N], lo: i64) require lo < N; { BODY }
//   after:   for child in $count @independent {
//              let lo = records[child, 1];
//              if lo < N { BODY } else { fault }
//            }
// The brood keeps the signature, though its scalars go unused, and gains three sizes.
#include "compiler/passes/broods.h"

#include <string.h>

#include "compiler/ir/rewrite.h"

enum {
  COUNT,  // of the children
  FIRST,  // the word of the queue at which their records start, which is also about its capacity
  BATCH,  // how many the runtime would risk, if nothing bounds what each spawns
  BROOD_SIZES,
};

enum {
  HEAD_WORDS = 2,
  UNBOUNDED = 1 << 10,  // words that one child queues
  // Children with loops, of which fewer are better off with the whole device each.
  FEWEST_ON_GPU = 32,
  FEWEST_ON_CPU = 8,
};

static bool is_scalar_input(Node *node, void *state) {
  const Kernel *kernel = state;
  for (int i = 0; node->operation == IR_INPUT && i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    if (parameter->role == ROLE_SCALAR && parameter->value == node) return true;
  }
  return false;
}

static bool uses_scalars(Kernel *kernel, Node *value) {
  return find_operand(value, is_scalar_input, kernel);
}

// The children must all have the same shapes and cases, whatever their scalars.
static bool has_one_shape(Kernel *kernel) {
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    if (parameter->role == ROLE_SCALAR && parameter->value->operation != IR_INPUT) return false;
    for (int axis = 0; axis < parameter->rank; axis++) {
      if (uses_scalars(kernel, parameter->extents[axis])) return false;
    }
  }
  return kernel->sizes.count + BROOD_SIZES <= MAX_SIZES && !uses_scalars(kernel, kernel->allowed);
}

// Whether it is spawned, and always with values that need no conversion.
static bool reads_its_records(const Kernel *child, const Kernels *kernels) {
  bool is_spawned = false;
  for (int index = 0; index < kernels->count; index++) {
    const Kernel *parent = kernels->items[index];
    for (int i = 0; i < parent->sites.count; i++) {
      const Site *site = &parent->sites.items[i];
      if (site->kind != SITE_SPAWN || strcmp(site->text, child->name) != 0) continue;
      is_spawned = true;
      for (int j = 0; j < site->arguments.count; j++) {
        const Parameter *parameter = &child->parameters.items[j];
        if (parameter->role == ROLE_SCALAR && parameter->type != site->arguments.items[j].type)
          return false;
      }
    }
  }
  return is_spawned;
}

static int64_t most_iterations(Kernel *kernel, const Node *node) {
  if (node->operation != IR_FOR) return node->operation == IR_WHILE ? UNBOUNDED : 1;
  Node *count = count_of_loop(kernel, node);
  return count->range.high < UNBOUNDED ? count->range.high : UNBOUNDED;
}

static int64_t most_queued_words(Kernel *kernel, const Region *region) {
  int64_t words = 0;
  EACH_STATEMENT (statement, region) {
    if (statement->operation == IR_SPAWN) words += 1 + statement->operand_count;
    for (int i = 0; i < operations[statement->operation].regions; i++)
      words +=
          most_iterations(kernel, statement) * most_queued_words(kernel, statement->regions[i]);
  }
  return words < UNBOUNDED ? words : UNBOUNDED;
}

static bool may_fill_device(Node *node, void *kernel) {
  return node->operation == IR_FOR && most_iterations(kernel, node) == UNBOUNDED;
}

static void require(Kernel *brood, Node *least, Node *most) {
  APPEND(brood->arena, brood->requirements,
         (Requirement){make_binary(brood, IR_LE, least, most), brood->span});
}

static void limit_count(Kernel *brood, const Target *target, Node *const *sizes) {
  int64_t words = most_queued_words(brood, brood->body);
  if (words == UNBOUNDED) {
    require(brood, sizes[COUNT], sizes[BATCH]);
  } else if (words) {
    Node *capacity = make_with(brood, IR_SUB, sizes[FIRST], HEAD_WORDS);
    require(brood, sizes[COUNT], make_with(brood, IR_DIV, capacity, words));
  }
  if (find_statement(brood->body, may_fill_device, brood)) {
    int fewest = target->level == LEVEL_THREADS ? FEWEST_ON_GPU : FEWEST_ON_CPU;
    require(brood, make_index(brood, fewest), sizes[COUNT]);
  }
}

static void add_sizes(Kernel *brood, Node **sizes) {
  static const char *const names[] = {[COUNT] = "$count", [FIRST] = "$first", [BATCH] = "$batch"};
  brood->sizes.capacity = 0;  // so that it moves before it grows
  for (int i = 0; i < BROOD_SIZES; i++) {
    APPEND(brood->arena, brood->sizes, (Size){names[i], brood->input_count});
    sizes[i] = make_input(brood, names[i], TYPE_I64, brood->input_count++, (Range){0, MAX_SIZE, 0});
  }
}

static Node *make_records(Kernel *brood, Node *const *sizes) {
  int words = 1;
  for (int i = 0; i < brood->parameters.count; i++)
    words += brood->parameters.items[i].role == ROLE_SCALAR;
  Buffer buffer = {
      .name = "records", .element = TYPE_U64, .rank = 2, .space = SPACE_GLOBAL, .read_only = true};
  Node *offset = make_with(brood, IR_MUL, make_convert(brood, TYPE_U64, sizes[FIRST]), 8);
  return make_tensor(brood, new_buffer(brood, buffer),
                     make_add(brood, make_context(brood, CONTEXT_QUEUE), offset),
                     (Node *[]){sizes[COUNT], make_index(brood, words)}, NULL);
}

static Node *from_register(Kernel *kernel, Type type, Node *word) {
  if (type == TYPE_BOOL) return make_with(kernel, IR_NE, word, 0);
  if (!is_float(type)) return make_convert(kernel, type, word);
  return make_bitcast(kernel, type, type == TYPE_F32 ? make_convert(kernel, TYPE_U32, word) : word);
}

static void load_scalars(Rewriter *rewriter, Node *records, Node *child) {
  Kernel *brood = rewriter->builder.kernel;
  for (int i = 0, column = 1; i < brood->parameters.count; i++) {
    const Parameter *parameter = &brood->parameters.items[i];
    if (parameter->role != ROLE_SCALAR) continue;
    Node *word =
        build_load(&rewriter->builder, records, (Node *[]){child, make_index(brood, column++)});
    rewriter_bind(rewriter, parameter->value, from_register(brood, parameter->type, word));
  }
}

static Node *open_children(Builder *builder, Node *count) {
  Header *header = NEW(builder->kernel->arena, Header);
  *header = (Header){.span = builder->span, .iterators = 1};
  APPEND(builder->kernel->arena, header->annotations,
         (Annotation){ANNOTATION_INDEPENDENT, .span = builder->span});
  Node *child = build_counted(builder, count, &(Loop){.name = "children", .header = header});
  *builder = builder_in(builder, child->regions[0]);
  return child;
}

// What concerns a child's scalars is checked by the child, and the rest still by the launch.
static void check_requirements(Rewriter *rewriter, const Kernel *child) {
  Kernel *brood = rewriter->builder.kernel;
  Node *all = make_bool(brood, true);
  for (int i = 0; i < child->requirements.count; i++) {
    Requirement requirement = child->requirements.items[i];
    if (uses_scalars(brood, requirement.condition)) {
      all = make_and(brood, all, rewrite_value(rewriter, requirement.condition));
    } else {
      APPEND(brood->arena, brood->requirements, requirement);
    }
  }
  if (is_integer_constant(all, true)) return;
  Node *choice = build_if(&rewriter->builder, all, TYPE_VOID);
  Builder refused = builder_in(&rewriter->builder, choice->regions[1]);
  build_fault(&refused, "a child is refused");
  rewriter->builder = builder_in(&rewriter->builder, choice->regions[0]);
}

static Kernel *make_brood(const Compilation *compilation, const Kernel *child) {
  Kernel *brood = kernel_copy(compilation->arena, child);
  brood->name = arena_format(brood->arena, "%s$children", child->name);
  brood->is_brood = brood->imported = brood->has_key = true;
  brood->keys = (Nodes){0};
  brood->requirements.count = brood->requirements.capacity = 0;
  if (brood->schedule < 0) brood->schedule = 0;
  Node *sizes[BROOD_SIZES];
  add_sizes(brood, sizes);
  limit_count(brood, compilation->target, sizes);

  const Region *body = brood->body;
  brood->body = new_region(brood);
  Rewriter rewriter = {.builder = {brood, brood->body, NULL, brood->span}};
  Node *loop = open_children(&rewriter.builder, sizes[COUNT]);
  load_scalars(&rewriter, make_records(brood, sizes), loop);
  check_requirements(&rewriter, child);
  rewrite_statements(&rewriter, body);
  return brood;
}

// Children never tune, so no configuration is needed after one that is always allowed.
void add_broods(const Compilation *compilation, Kernels *kernels) {
  const Kernels written = *kernels;
  if (compilation->target->level == LEVEL_MEANING || compilation->check_only || !written.count)
    return;
  const Kernel *last = written.items[written.count - 1];
  int serial = last->serial, served = -1;
  for (int index = 0; index < written.count; index++) {
    Kernel *child = written.items[index];
    if (child->specialization == served || !reads_its_records(child, &written) ||
        !has_one_shape(child))
      continue;
    Kernel *brood = make_brood(compilation, child);
    brood->serial = ++serial;
    brood->specialization += last->specialization + 1;
    APPEND(compilation->arena, *kernels, brood);
    if (is_integer_constant(child->allowed, true)) served = child->specialization;
  }
}

// Workspace would grow with the number of children.
bool is_useful_brood(const Kernel *kernel) {
  return !kernel->dropped && is_integer_constant(kernel->workspace_bytes, 0);
}
