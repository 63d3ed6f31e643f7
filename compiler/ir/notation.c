#include "compiler/ir/notation.h"

#include <inttypes.h>

#include "compiler/ir/print.h"

static void print_source_form(Text *text, const Node *node, bool nested) {
  enum { LONGEST = 160 };
  static const char *const symbols[OPERATION_COUNT] = {
      [IR_ADD] = "+", [IR_SUB] = "-", [IR_MUL] = "*",  [IR_DIV] = "/", [IR_REM] = "%",
      [IR_EQ] = "==", [IR_NE] = "!=", [IR_LT] = "<",   [IR_LE] = "<=", [IR_AND] = "&",
      [IR_OR] = "|",  [IR_XOR] = "^", [IR_SHL] = "<<", [IR_SHR] = ">>"};
  const char *symbol = symbols[node->operation];
  if (text->size > LONGEST) {
    text_format(text, "...");
  } else if (!has_trait(node, PURE)) {
    const char *name = node->operation == IR_FOR ? node->loop->name : NULL;
    if (!name && node->span.source) name = span_text(text->arena, node->span);
    text_format(text, "%s", name ? name : "?");
  } else if (node->operation == IR_CONVERT && node->operands[0]->operation == IR_CONTEXT &&
             node->operands[0]->number == CONTEXT_PROCESSORS) {
    text_format(text, "processors");
  } else if (!node->operand_count) {
    print_leaf(text, node);
  } else if (symbol) {
    const Node *right = node->operands[1];
    bool subtracts = node->operation == IR_ADD && is_constant(right) && right->range.high < 0;
    text_format(text, "%s", nested ? "(" : "");
    print_source_form(text, node->operands[0], true);
    if (subtracts) {
      text_format(text, " - %" PRIu64, -right->number);
    } else {
      text_format(text, " %s ", symbol);
      print_source_form(text, right, true);
    }
    text_format(text, "%s", nested ? ")" : "");
  } else {
    bool casts = node->operation == IR_CONVERT;
    text_format(text, "%s", casts ? type_name(node->type) : operations[node->operation].spelling);
    for (int i = 0; i < node->operand_count; i++) {
      text_format(text, "%s", i ? ", " : "(");
      print_source_form(text, node->operands[i], false);
    }
    text_format(text, ")");
  }
}

const char *value_text(Arena *arena, const Node *value) {
  Text text = {.arena = arena};
  print_source_form(&text, value, false);
  return text_string(&text);
}

// The power of two that `(value & 15) == 0` tests for; or 0 for any other condition.
static int64_t tested_multiple(const Node *condition) {
  if (condition->operation != IR_EQ || !is_integer_constant(condition->operands[1], 0)) return 0;
  const Node *masked = condition->operands[0];
  if (masked->operation != IR_AND || !is_constant(masked->operands[1])) return 0;
  uint64_t mask = masked->operands[1]->number;
  return mask < INT32_MAX && !(mask & (mask + 1)) ? (int64_t)mask + 1 : 0;
}

static void gather_terms(Arena *arena, Node *condition, Nodes *terms) {
  if (condition->operation != IR_AND) APPEND(arena, *terms, condition);
  for (int i = 0; condition->operation == IR_AND && i < 2; i++)
    gather_terms(arena, condition->operands[i], terms);
}

// As `N <= 64` is by `N <= 8`, or by an earlier `N <= 64`.
static bool is_implied(Nodes terms, int position) {
  const Node *term = terms.items[position];
  for (int i = 0; i < terms.count; i++) {
    const Node *other = terms.items[i];
    if (other == term
            ? i < position
            : term->operation == IR_LE && other->operation == IR_LE &&
                  term->operands[0]->type == TYPE_I64 && other->operands[0] == term->operands[0] &&
                  other->operands[1]->range.high < term->operands[1]->range.low)
      return true;
  }
  return false;
}

static const char *conjunction_text(Arena *arena, const Node *conjunction) {
  Nodes terms = {0};
  for (int i = 0; i < 2; i++) gather_terms(arena, conjunction->operands[i], &terms);
  Text text = {.arena = arena};
  for (int i = 0; i < terms.count; i++) {
    if (is_implied(terms, i)) continue;
    text_format(&text, terms.items[i]->operation == IR_OR ? "%s(%s)" : "%s%s",
                text.size ? " && " : "", condition_text(arena, terms.items[i]));
  }
  return text_string(&text);
}

const char *condition_text(Arena *arena, const Node *condition) {
  Node *const *operands = condition->operands;
  switch (condition->operation) {
    case IR_NOT: return arena_format(arena, "!(%s)", condition_text(arena, operands[0]));
    case IR_AND: return conjunction_text(arena, condition);
    case IR_OR:
      return arena_format(arena, "%s || %s", condition_text(arena, operands[0]),
                          condition_text(arena, operands[1]));
    default: break;
  }
  int64_t multiple = tested_multiple(condition);
  if (!multiple) return value_text(arena, condition);
  const Node *value = operands[0]->operands[0];
  Text text = {.arena = arena};
  print_source_form(&text, value, true);
  bool is_address = value->operation == IR_INPUT && value->type == TYPE_U64;
  text_format(&text, is_address ? " is aligned to %" PRId64 : " %% %" PRId64 " == 0", multiple);
  return text_string(&text);
}

const char *place_text(const Kernel *kernel, Span span) {
  if (!span.source || span.source == kernel->span.source)
    return arena_format(kernel->arena, "line %d", span_line(span));
  return arena_format(kernel->arena, "line %d of %s", span_line(span), span.source->path);
}
