// Names, types and shapes. A file's constants and functions are checked once. A kernel is checked
// once for each configuration, since its types and literals depend on that.
#ifndef LANG_CHECK_H
#define LANG_CHECK_H

#include "lang/program.h"
#include "lang/term.h"

// Choices in the order in which they nest, outermost first.
typedef enum { CHOICE_CASE, CHOICE_TUNE, CHOICE_PICK } ChoiceKind;

// A `case`, `tune` or `pick` name in one configuration.
typedef struct {
  ChoiceKind kind;
  const Symbol *symbol;
  const char *text;  // its value, as `-D` would spell it
} Chosen;

// A clause that the launch evaluates.
typedef enum { CLAUSE_LET, CLAUSE_REQUIRE, CLAUSE_WHERE, CLAUSE_FITS, CLAUSE_KEY } ClauseKind;
typedef struct {
  ClauseKind kind;
  const Term *term;  // for `let` a definition, and for `fits` that the value chosen is the one
} Clause;

typedef struct {
  const Syntax *syntax;
  int specialization;  // numbers the `case` combinations of the whole program
  Symbols parameters, sizes;
  Terms defaults;  // for each parameter, a constant or NULL
  LIST(Chosen) chosen;
  LIST(Clause) clauses;
  bool has_key, fast_math, strict_math;
  int warps, cluster;  // or 0
  int schedule;        // or -1
  const Term *body;
  int slot_count;
} CheckedKernel;

// It may keep nothing of `kernel` but the names of symbols and what is in the syntax tree. It
// returns false if it finds that no launch can allow this configuration.
typedef bool ConfigurationVisit(const CheckedKernel *kernel, void *state);

// Visits each configuration of each kernel in tuning order, for as long as there is no error.
// `definitions` are the "NAME=VALUE" texts of `-D`. False once an error is reported.
bool check_program(Diagnostics *diagnostics, Arena *arena, const Program *program,
                   const char *const *definitions, int definition_count, ConfigurationVisit *visit,
                   void *state);

#endif
