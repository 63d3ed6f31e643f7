#include "compiler/ir/print.h"

#include <inttypes.h>
#include <string.h>

#include "compiler/ir/combine.h"

// An expression with several users is printed once, as `%7 = ...`, ahead of its first.
typedef struct {
  Text *text;
  NodeMap used, shared, named;
  int names;
} Printer;

void print_leaf(Text *text, const Node *node) {
  if (node->operation == IR_INPUT) {
    text_format(text, "%s", node->name);
  } else if (!is_constant(node)) {
    text_format(text, "%s", operations[node->operation].spelling);
    if (node->operation == IR_PARAMETER || node->operation == IR_CONTEXT) {
      text_format(text, ".%" PRIu64, node->number);
    }
  } else if (node->type == TYPE_BOOL) {
    text_format(text, "%s", node->number ? "true" : "false");
  } else if (is_float(node->type)) {
    const char *digits =
        arena_format(text->arena, "%.*g", node->type == TYPE_F64 ? 17 : 9, float_of(node));
    text_format(text, "%s%s", digits, strpbrk(digits, ".en") ? "" : ".0");
  } else {
    text_format(text, "%" PRId64, integer_of(node));
  }
}

static bool is_buffer(const Node *node) {
  return node->operation == IR_TENSOR || node->operation == IR_TABLE || node->operation == IR_ARRAY;
}

static bool is_compound(const Node *node) {
  return has_trait(node, PURE) && node->operand_count && !is_buffer(node);
}

static bool count_uses(Node *node, void *state) {
  Printer *printer = state;
  for (int i = 0; i < node->operand_count; i++) {
    Node *operand = node->operands[i];
    if (!is_compound(operand)) continue;
    bool again = map_get(&printer->used, operand);
    map_put(printer->text->arena, again ? &printer->shared : &printer->used, operand, operand);
    if (!again) count_uses(operand, printer);
  }
  return false;
}

static const char *give_name(Printer *printer, const Node *node) {
  const char *stem = is_buffer(node)             ? node->buffer->name
                     : node->operation == IR_FOR ? node->loop->name
                                                 : NULL;
  char *name = arena_format(printer->text->arena, "%%%s%s%d", stem ? stem : "", stem ? "." : "",
                            printer->names++);
  map_put(printer->text->arena, &printer->named, node, name);
  return name;
}

static void print_operation(Printer *printer, const Node *node);

static void print_value(Printer *printer, const Node *node) {
  const char *name = map_get(&printer->named, node);
  if (name || is_buffer(node)) {
    text_format(printer->text, "%s", name ? name : node->buffer->name);
  } else if (is_compound(node)) {
    print_operation(printer, node);
  } else if (has_trait(node, PURE)) {
    print_leaf(printer->text, node);
  } else {
    text_format(printer->text, "<undefined %s>", operations[node->operation].spelling);
  }
}

static void print_suffix(Text *text, const Node *node) {
  switch (node->operation) {
    case IR_CONVERT:
    case IR_BITCAST:
    case IR_READ_BACK: text_format(text, ".%s", type_name(node->type)); break;
    case IR_NARROW:
    case IR_PACK:
    case IR_ENCODE:
    case IR_DECODE: text_format(text, ".%s", type_name((Type)node->number)); break;
    case IR_NAME: text_format(text, ".%s", node->name); break;
    case IR_ATOMIC: text_format(text, ".%s", combine_name((CombineKind)node->number)); break;
    case IR_SCAN:
    case IR_COMBINE_THREADS:
    case IR_ACCUMULATE: text_format(text, ".%s", node->combiner->name); break;
    case IR_ARRAY:
      text_format(text, ".%s%s", node->buffer->space == SPACE_SHARED ? "shared." : "",
                  type_name(node->buffer->element));
      break;
    case IR_ELEMENT:
    case IR_ARGUMENT:
    case IR_FAULT:
    case IR_PRINT:
    case IR_SPAWN:
    case IR_LOAD_WIDE:
    case IR_STORE_WIDE:
    case IR_WORD:
    case IR_SHUFFLE: text_format(text, ".%" PRIu64, node->number); break;
    default:
      if (node->number) text_format(text, ".%" PRIu64, node->number);
      break;
  }
}

static void print_operation(Printer *printer, const Node *node) {
  bool pure = has_trait(node, PURE);
  text_format(printer->text, "%s", operations[node->operation].spelling);
  print_suffix(printer->text, node);
  for (int i = 0; i < node->operand_count; i++) {
    text_format(printer->text, "%s", i ? ", " : pure ? "(" : " ");
    print_value(printer, node->operands[i]);
  }
  if (pure) text_format(printer->text, ")");
}

static void print_shared_operands(Printer *printer, const Node *node, int depth) {
  for (int i = 0; i < node->operand_count; i++) {
    const Node *operand = node->operands[i];
    if (!is_compound(operand) || map_get(&printer->named, operand)) continue;
    print_shared_operands(printer, operand, depth);
    if (!map_get(&printer->shared, operand)) continue;
    text_format(printer->text, "%*s%s = ", 2 * depth, "", give_name(printer, operand));
    print_operation(printer, operand);
    text_format(printer->text, "\n");
  }
}

static void print_loop(Text *text, const Loop *loop) {
  static const char *const carries[] = {
      "", " reduction", " ordered-reduction", " array-reduction", " scan", " dependence"};
  static const char *const runs[] = {"", " grid", " axis"};
  static const char *const sources[] = {"register", "lane", "warp"};
  text_format(text, "%s%s%s%s%s", loop->reverse ? " reverse" : "", carries[loop->carries],
              runs[loop->runs], loop->fused ? " fused" : "", loop->serial ? " serial" : "");
  const struct {
    const char *name;
    int64_t value;
  } requests[] = {{"tile", loop->tile},        {"split", loop->parts},
                  {"vectorize", loop->vector}, {"pipeline", loop->pipeline},
                  {"unroll", loop->unroll},    {"group", loop->group}};
  for (int i = 0; i < COUNT_OF(requests); i++) {
    if (requests[i].value)
      text_format(text, " @%s(%" PRId64 ")", requests[i].name, requests[i].value);
  }
  for (int i = 0; i < loop->layout.count; i++) {
    const Digit *digit = &loop->layout.digits[i];
    text_format(text, " {%s, %d, %d}", sources[digit->source], digit->size, digit->stride);
  }
}

static void print_region(Printer *printer, const Region *region, int depth) {
  Text *text = printer->text;
  EACH_STATEMENT (statement, region) {
    print_shared_operands(printer, statement, depth);
    text_format(text, "%*s", 2 * depth, "");
    if (statement->type != TYPE_VOID || is_buffer(statement) || statement->operation == IR_SCOPE ||
        statement->operation == IR_LOAD_WIDE || statement->operation == IR_SHIFT_WIDE ||
        statement->operation == IR_LOAD_MATRICES || statement->operation == IR_MAP) {
      text_format(text, "%s = ", give_name(printer, statement));
    }
    print_operation(printer, statement);
    if (statement->operation == IR_FOR) print_loop(text, statement->loop);
    if (statement->operation == IR_STAGE)
      text_format(text, " threads %d", statement->stage->threads);
    for (int i = 0; i < operations[statement->operation].regions; i++) {
      if (!statement->regions[i]->first && (i || has_combiner(statement))) continue;
      text_format(text, "%s {\n", !i ? "" : statement->operation == IR_IF ? " else" : " do");
      print_region(printer, statement->regions[i], depth + 1);
      text_format(text, "%*s}", 2 * depth, "");
    }
    text_format(text, "\n");
  }
}

void print_settings(Text *text, const Settings *settings) {
  for (int i = 0; i < settings->count; i++) {
    text_format(text, " %s=%s", settings->items[i].name, settings->items[i].text);
  }
}

void print_kernel(Text *text, const Kernel *kernel) {
  Printer printer = {.text = text};
  find_statement(kernel->body, count_uses, &printer);
  text_format(text, "kernel %s", kernel->name);
  print_settings(text, &kernel->cases);
  print_settings(text, &kernel->settings);
  text_format(text, " {\n");
  print_region(&printer, kernel->body, 1);
  text_format(text, "}\n");
}
