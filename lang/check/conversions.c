// How literals take types, how mixed operands widen, and what an assignment may convert.
#include "lang/check/checker.h"

void warn_of_lost_fraction(Checker *checker, const Term *term) {
  if (!term->lost_fraction) return;
  report_warning(checker->diagnostics, term->span,
                 "integer division loses the fraction: this is %s; make an operand a float",
                 constant_text(checker->arena, term->constant));
}

static Term *conversion(Checker *checker, const Term *term, ValueType target) {
  Term *result = new_term(checker, TERM_CONVERT, term->span, read_type(checker, target));
  result->target = target;
  result->is_implicit = true;
  return with_operand(checker, result, term);
}

const Term *convert_term(Checker *checker, const Term *term, Type type) {
  if (!term) return NULL;
  if (!term->is_literal) {
    return scalar_of(term) == type ? term : conversion(checker, term, scalar_type(type));
  }
  if (is_float(type)) warn_of_lost_fraction(checker, term);
  Term *result = new_term(checker, TERM_CONSTANT, term->span, scalar_type(value_type(type)));
  result->constant = convert_constant(term->constant, type);
  result->varies = term->varies;
  return result;
}

static Type default_type(Checker *checker, const Term *term) {
  if (!term->is_literal || fits_type(term->constant, scalar_of(term))) return scalar_of(term);
  fail(checker, term->span, "%s does not fit in an i64%s",
       constant_text(checker->arena, term->constant),
       fits_type(term->constant, TYPE_U64) ? "; write u64(...)" : "");
  return TYPE_VOID;
}

const Term *part_term(Checker *checker, const Term *term, int position) {
  if (term->type.count == 1) return term;
  if (term->kind == TERM_TUPLE) return operand_of(term, position);
  // It stands for the part in the typing rules, and is never evaluated.
  return new_term(checker, TERM_VALUE, term->span, scalar_type(term->type.parts[position]));
}

static const Term *convert_parts(Checker *checker, const Term *term, ValueType type) {
  if (type.count == 1) return convert_term(checker, term, type.parts[0]);
  if (term->kind != TERM_TUPLE) {
    return same_type(term->type, type) ? term : conversion(checker, term, type);
  }
  Term *tuple = new_term(checker, TERM_TUPLE, term->span, read_type(checker, type));
  for (int i = 0; i < type.count; i++) {
    with_operand(checker, tuple, convert_term(checker, operand_of(term, i), type.parts[i]));
  }
  return tuple;
}

const Term *settle(Checker *checker, const Term *term) {
  for (int i = 0; term && i < term->type.count; i++) {
    if (!default_type(checker, part_term(checker, term, i))) return NULL;
  }
  return term ? convert_parts(checker, term, term->type) : NULL;
}

// What an assignment converts the term to, or TYPE_VOID.
static Type assigned_type(Checker *checker, const Term *term, Type type) {
  Type from = scalar_of(term);
  if (from != TYPE_BOOL && type == TYPE_BOOL) {
    fail(checker, term->span, "cannot convert %s to bool; compare it with 0", type_name(from));
    return TYPE_VOID;
  }
  if ((from == TYPE_BOOL && type != TYPE_BOOL) || (is_float(from) && !is_float(type))) {
    fail(checker, term->span, "converting %s to %s needs a cast: write %s(...)", type_name(from),
         type_name(type), type_name(type));
    return TYPE_VOID;
  }
  if (term->is_literal) return type;
  if (from == TYPE_F64 && type == TYPE_F32) {
    report_warning(checker->diagnostics, term->span,
                   "this f64 narrows to f32; write f32(...) if that is meant");
  }
  // Going through f32 on the way to a narrow float would round twice.
  return is_narrow(type) && is_float(type) ? from : value_type(type);
}

const Term *assign_as(Checker *checker, const Term *term, ValueType type) {
  if (!term) return NULL;
  if (term->type.count != type.count) {
    return fail(checker, term->span, "expected %s, but this is %s", type_words(checker, type),
                type_words(checker, term->type));
  }
  Type *parts = NEW_ARRAY(checker->arena, Type, type.count);
  for (int i = 0; i < type.count; i++) {
    parts[i] = assigned_type(checker, part_term(checker, term, i), type.parts[i]);
    if (!parts[i]) return NULL;
  }
  return convert_parts(checker, term, (ValueType){type.count, parts});
}

static Type widen(Checker *checker, Span span, Type type, Type other) {
  if (!type || type == other) return other;
  if (type != TYPE_BOOL && other != TYPE_BOOL) {
    if (is_float(type) != is_float(other)) return is_float(type) ? type : other;
    Type wider = type_bytes(type) > type_bytes(other) ? type : other;
    bool loses_sign = wider == TYPE_U64 && (is_signed(type) || is_signed(other));
    if (type_bytes(type) != type_bytes(other) && !loses_sign) return wider;
  }
  fail(checker, span, "mixing %s with %s needs a cast", type_name(type), type_name(other));
  return TYPE_VOID;
}

Type common_type(Checker *checker, Span span, const Term *const *terms, int count) {
  Type type = TYPE_VOID;
  for (int i = 0; i < count; i++) {
    if (terms[i]->is_literal) continue;
    type = widen(checker, span, type, scalar_of(terms[i]));
    if (!type) return TYPE_VOID;
  }
  for (int i = 0; i < count; i++) {
    if (!terms[i]->is_literal || (type && fits_type(terms[i]->constant, type))) continue;
    Type own = default_type(checker, terms[i]);
    type = own ? widen(checker, span, type, own) : TYPE_VOID;
    if (!type) return TYPE_VOID;
  }
  return type;
}
