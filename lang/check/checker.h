// What the parts of the checker share. A function that gives a term or a symbol gives NULL once
// an error is reported, and takes a NULL term to mean the same, so that one fault has one message.
#ifndef LANG_CHECK_CHECKER_H
#define LANG_CHECK_CHECKER_H

#include "lang/check.h"
#include "lang/limits.h"
#include "lang/names.h"

// What every kernel and function sees.
typedef struct {
  NameTable constants;  // symbols
  NameTable functions;
  NameTable kernels;  // their syntax
  NameTable pins;     // the syntax of each `-D` value
  int64_t term_count;
  int specialization_count;
} Globals;

// The state of checking one kernel configuration, one function, or the file's constants.
typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  Globals *globals;
  Function *function;    // or NULL
  const Syntax *kernel;  // or NULL
  NameTable locals;
  Symbols declared;  // those in scope
  int depth, slot_count, term_count;
  int constant_height;  // of the constants that wait for the one in hand
  Term *loop;           // the innermost
  int for_depth;
} Checker;

// scope.c
void *fail(Checker *checker, Span span, const char *format, ...) PRINTF_LIKE(3, 4);  // NULL
void open_scope(Checker *checker);
void close_scope(Checker *checker);
Symbol *declare(Checker *checker, const Syntax *name, SymbolKind kind);  // never NULL
void report_duplicate(Checker *checker, const Syntax *name, Span first);
Symbol *find_symbol(const Checker *checker, const char *name);  // reports nothing
Symbol *use_symbol(Checker *checker, const Syntax *name);
Symbol *named_symbol(Checker *checker, const Syntax *syntax, SymbolKind kind);  // if it is that
const char *symbol_words(const Symbol *symbol);                                 // "an iterator"
Term *new_term(Checker *checker, TermKind kind, Span span, ValueType type);
Term *with_operand(Checker *checker, Term *term, const Term *operand);
Term *symbol_term(Checker *checker, TermKind kind, Span span, Symbol *symbol);
Term *literal_term(Checker *checker, Span span, Constant constant);

// types.c
#define NO_VALUE ((ValueType){0})
ValueType scalar_type(Type type);
ValueType read_type(Checker *checker, ValueType stored);
bool same_type(ValueType type, ValueType other);
const char *type_words(Checker *checker, ValueType type);
Type find_type(const Checker *checker, const char *name);  // TYPE_VOID if there is none
Type check_element_type(Checker *checker, const Syntax *name);
ValueType check_value_type(Checker *checker, const Syntax *syntax);  // NO_VALUE after an error

// conversions.c
const Term *convert_term(Checker *checker, const Term *term, Type type);  // as a cast does
const Term *settle(Checker *checker, const Term *term);  // literals take their default types
const Term *assign_as(Checker *checker, const Term *term, ValueType type);
Type common_type(Checker *checker, Span span, const Term *const *terms, int count);
const Term *part_term(Checker *checker, const Term *term, int position);
void warn_of_lost_fraction(Checker *checker, const Term *term);

// constants.c
const Term *try_constant(Checker *checker, const Term *term);  // reports nothing
const Term *require_constant(Checker *checker, const Term *term, const char *purpose);
bool check_constant_integer(Checker *checker, const Syntax *syntax, const char *purpose,
                            int64_t *result);
const Term *check_literal(Checker *checker, const Syntax *syntax, const char *purpose);
const Term *check_pin(Checker *checker, const Syntax *pin, const Term *original);
void define_constant(Checker *checker, Symbol *symbol, const Syntax *definition);
void check_file_constant(Checker *checker, Symbol *symbol, Span use);

// expressions.c
const Term *check_value(Checker *checker, const Syntax *syntax);
const Term *check_scalar(Checker *checker, const Syntax *syntax);
const Term *check_condition(Checker *checker, const Syntax *syntax);
const Term *check_index(Checker *checker, const Syntax *syntax, const char *purpose);  // an i64
const Term *check_operator(Checker *checker, Span span, Operator op, const SyntaxList *operands);
const Term *apply_operator(Checker *checker, Span span, Operator op, const Term *const *operands);

// places.c
const Term *check_place(Checker *checker, const Syntax *syntax);  // with any leading indices
const Term *check_element(Checker *checker, const Syntax *syntax);
bool require_writable(Checker *checker, const Term *place);
const Term *load_term(Checker *checker, const Term *place);

// calls.c
bool is_builtin_name(const char *name);
bool has_arguments(Checker *checker, const Syntax *call, int count);
Function *use_function(Checker *checker, const Syntax *name);
const Term *check_call(Checker *checker, const Syntax *call);  // it may have no value
const Term *check_spawn(Checker *checker, const Syntax *spawn);

// headers.c
const Nest *open_header(Checker *checker, const Syntax *header);  // opens a scope, even on error
bool is_tiling(const Term *range);
Reducer reducer_named(const char *name);  // REDUCER_FUNCTION if there is none
const Term *check_reduction(Checker *checker, const Syntax *syntax);

// annotations.c
void check_annotation_arguments(Checker *checker, const Syntax *header, Nest *nest);

// statements.c
const Term *check_statement(Checker *checker, const Syntax *syntax);
bool falls_through(const Term *statement);

// assignments.c
const Term *check_assignment(Checker *checker, const Syntax *syntax);

// signatures.c
bool is_tensor_parameter(const Syntax *parameter);
Symbols declare_parameters(Checker *checker, const Syntax *definition);
// Declares the names in extents that are neither declared nor among `defined_later`.
Symbols declare_sizes(Checker *checker, const Symbols *parameters, const NameTable *defined_later);
void check_parameter_types(Checker *checker, const Symbols *parameters);
void check_extents(Checker *checker, const Symbols *parameters);

// functions.c
void check_functions(const Checker *outer);

// choices.c: the values of `case`, `tune` and `pick`.
typedef struct {
  ChoiceKind kind;
  int chosen, count;
} Choice;

// The choices that lead to one configuration. Those past the end of `made` take their first value.
typedef struct {
  LIST(Choice) made;
  int next;
} Choices;

typedef struct {
  Checker checker;
  CheckedKernel *kernel;
  Choices choices;
  bool dropped;  // by a `where`
} Configuration;

int choose(Configuration *configuration, ChoiceKind kind, int count);
bool is_type_case(const Syntax *clause);
void check_type_case(Configuration *configuration, const Syntax *clause);
void check_value_case(Configuration *configuration, const Syntax *clause);
void check_tune(Configuration *configuration, const Syntax *clause);
void check_pick(Configuration *configuration, const Syntax *clause);

// clauses.c
void check_kernel_head(Configuration *configuration);

#endif
