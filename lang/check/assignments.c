// Assignments. One that combines a place with a value becomes an update, however it was spelt,
// since only an update can accumulate in parallel.
//   before:  top = max(x[i], top);
//   after:   update max, place top, load x[i]
#include "lang/check/checker.h"

static bool same_term(const Term *term, const Term *other) {
  if (term->kind != other->kind || term->operands.count != other->operands.count ||
      !same_type(term->type, other->type) || term->op != other->op) {
    return false;
  }
  if (term->kind == TERM_CONSTANT) return same_constant(term->constant, other->constant);
  if (term->kind == TERM_CONVERT) {
    if (!same_type(term->target, other->target)) return false;
  } else if (term->symbol != other->symbol || term->function != other->function ||
             term->nest != other->nest) {
    return false;
  }
  for (int i = 0; i < term->operands.count; i++) {
    if (!same_term(operand_of(term, i), operand_of(other, i))) return false;
  }
  return true;
}

static bool reads_place(const Term *value, const Term *place) {
  return value->kind == TERM_LOAD && same_term(operand_of(value, 0), place);
}

// Several places update together only if they are distinct variables.
static bool reads_places(const Term *value, const Terms *places) {
  if (places->count == 1) return reads_place(value, places->items[0]);
  if (value->kind != TERM_TUPLE) return false;
  for (int i = 0; i < places->count; i++) {
    const Term *place = places->items[i];
    if (place->symbol->kind != SYMBOL_VARIABLE || !reads_place(operand_of(value, i), place))
      return false;
    for (int j = 0; j < i; j++) {
      if (places->items[j]->symbol == place->symbol) return false;
    }
  }
  return true;
}

// The operand that `value` combines with what the places hold, or NULL.
static const Term *combined_operand(const Term *value, const Terms *places) {
  bool is_function = value->kind == TERM_CALL && value->function->identity;
  if (!is_function && (value->kind != TERM_OPERATOR || value->operands.count != 2)) return NULL;
  bool commutes = is_function && value->function->commutative;
  switch (is_function ? OPERATOR_NONE : value->op) {
    case OPERATOR_NONE:
    case OPERATOR_SUBTRACT: break;
    case OPERATOR_ADD:
    case OPERATOR_MULTIPLY:
    case OPERATOR_BIT_AND:
    case OPERATOR_BIT_OR:
    case OPERATOR_BIT_XOR:
    case OPERATOR_MIN:
    case OPERATOR_MAX: commutes = true; break;
    default: return NULL;
  }
  for (int side = 0; side <= commutes; side++) {
    const Term *operand = operand_of(value, side);
    if (!is_function && operand->kind == TERM_CONVERT && operand->is_implicit) {
      operand = operand_of(operand, 0);
    }
    if (reads_places(operand, places)) return operand_of(value, 1 - side);
  }
  return NULL;
}

static const Term *check_target(Checker *checker, const Syntax *syntax) {
  const Term *place = check_element(checker, syntax);
  return place && require_writable(checker, place) ? place : NULL;
}

// Gives the assignment its places, and the type that they store.
static Term *check_targets(Checker *checker, const Syntax *syntax, ValueType *type) {
  const Syntax *target = without_parentheses(syntax->name);
  int count = part_count(target);
  Term *assignment = new_term(checker, TERM_ASSIGN, syntax->span, NO_VALUE);
  Type *parts = NEW_ARRAY(checker->arena, Type, count);
  *type = (ValueType){count, parts};
  for (int i = 0; i < count; i++) {
    const Term *place = check_target(checker, part_of(target, i));
    if (place && count > 1 && place->type.count > 1) {
      place = fail(checker, place->span, "a tuple cannot hold a tuple");
    }
    if (place) parts[i] = scalar_of(place);
    if (place && count == 1) *type = place->type;
    assignment = with_operand(checker, assignment, place);
  }
  return assignment;
}

const Term *check_assignment(Checker *checker, const Syntax *syntax) {
  ValueType type;
  Term *assignment = check_targets(checker, syntax, &type);
  const Term *value = (syntax->op ? check_scalar : check_value)(checker, syntax->value);
  if (!assignment || !value) return NULL;
  if (syntax->op) {
    if (type.count > 1)
      return fail(checker, syntax->name->span, "a tuple can only be assigned with '='");
    const Term *operands[] = {load_term(checker, operand_of(assignment, 0)), value};
    value = apply_operator(checker, syntax->span, syntax->op, operands);
  }
  const Term *stored = assign_as(checker, value, type);
  if (!stored) return NULL;
  const Term *operand = NULL;
  if (syntax->op) {
    operand = operand_of(value, 1);
  } else if (!value->has_effects) {
    operand = combined_operand(value, &assignment->operands);
  }
  if (!operand) return with_operand(checker, assignment, stored);
  assignment->kind = TERM_UPDATE;
  assignment->op = value->op;
  assignment->function = value->function;
  return with_operand(checker, assignment, operand);
}
