// The checked program. Names are symbols, literal expressions are folded, and every conversion
// is written out, so that a reader of terms needs none of the language's typing rules.
//
//   y[i] = y[i] + 1 / 4.0;       update +, place y (value i), constant f32 0.25
#ifndef LANG_TERM_H
#define LANG_TERM_H

#include "lang/constant.h"
#include "lang/syntax.h"

// No value, a scalar, or a tuple of two or more.
typedef struct {
  int count;
  const Type *parts;
} ValueType;

typedef struct Term Term;
typedef struct Function Function;
typedef LIST(const Term *) Terms;

typedef enum {
  SYMBOL_INVALID,  // its definition had an error, so its uses report none
  SYMBOL_UNCHECKED,
  SYMBOL_CHECKING,
  SYMBOL_TYPE,
  SYMBOL_CONSTANT,
  SYMBOL_BLOCK,
  // Values.
  SYMBOL_SIZE,
  SYMBOL_SCALAR,
  SYMBOL_LET,
  SYMBOL_ITERATOR,
  // Memory.
  SYMBOL_VARIABLE,
  SYMBOL_ARRAY,
  SYMBOL_TENSOR,
  SYMBOL_TABLE,
} SymbolKind;

typedef struct Symbol {
  SymbolKind kind;
  const char *name;
  Span span;
  int slot;        // numbers the symbols of one kernel or function
  ValueType type;  // of memory, the elements', which may be narrow
  int rank;
  bool writable, absent, in_loop;
  unsigned block_axes;   // a bit for each axis of an array that is defined over `tiles`
  int alias_group;       // of a kernel's tensor; 0 for none
  Terms extents;         // of a tensor parameter
  const Term *known;     // a constant's value, a `case`'s, or the tuple of a table's elements
  const Syntax *syntax;  // of a parameter or a file's `const`
  // The checker's own.
  int depth, uses;
  struct Symbol *shadowed;
} Symbol;
typedef LIST(Symbol *) Symbols;

typedef enum {
  DIRECTIVE_TILE,
  DIRECTIVE_SPLIT,
  DIRECTIVE_FUSE,
  DIRECTIVE_FUSE_ARRAYS,
  DIRECTIVE_VECTORIZE,
  DIRECTIVE_PIPELINE,
  DIRECTIVE_UNROLL,
  DIRECTIVE_ORDER,
  DIRECTIVE_GROUP,
  DIRECTIVE_SERIAL,
  DIRECTIVE_INDEPENDENT,
} DirectiveKind;

// An annotation on a header.
typedef struct {
  DirectiveKind kind;
  Span span;
  LIST(int64_t) values;  // for `@order`, positions in the header as it stands at that point
  Symbols arrays;
} Directive;

typedef struct {
  Symbol *symbol;
  const Term *range;
  Span span;
  bool dependent;  // its range uses an earlier iterator of the header
} Iterator;

// A header.
typedef struct {
  Span span;
  LIST(Iterator) iterators;
  LIST(Directive) directives;
} Nest;

// clang-format off
#define REDUCERS(X)                                                                     \
  X(REDUCER_SUM, "sum") X(REDUCER_PROD, "prod") X(REDUCER_MIN, "min") X(REDUCER_MAX, "max") \
  X(REDUCER_ANY, "any") X(REDUCER_ALL, "all") X(REDUCER_ARGMIN, "argmin")               \
  X(REDUCER_ARGMAX, "argmax") X(REDUCER_MIN_AT, "min_at") X(REDUCER_MAX_AT, "max_at")
// clang-format on
typedef enum { REDUCERS(AS_ENUMERATOR) REDUCER_FUNCTION } Reducer;

typedef enum {
  ATOMIC_ADD,
  ATOMIC_MIN,
  ATOMIC_MAX,
  ATOMIC_EXCHANGE,
  ATOMIC_LOAD,
  ATOMIC_STORE,
  ATOMIC_CAS
} AtomicKind;

// Each comment gives the fields that the kind uses, and then its operands in parentheses.
typedef enum {
  // Values.
  TERM_CONSTANT,     // constant
  TERM_VALUE,        // symbol
  TERM_BLOCK_START,  // symbol
  TERM_BLOCK_END,    // symbol
  TERM_TUPLE,        // (parts)
  TERM_OPERATOR,     // op (operands of one type)
  TERM_CHOICE,       // (condition, if true, if false)
  TERM_CONVERT,      // target (value)
  TERM_BITCAST,      // (value)
  TERM_LOAD,         // (place)
  TERM_PAD,          // (place, fill)
  TERM_EDGE,         // (place)
  TERM_ATOMIC,       // atomic (place, values)
  TERM_CALL,         // function (values and places)
  TERM_REDUCTION,    // reducer, function, nest (value, perhaps a condition)
  // Operands that are not values.
  TERM_PLACE,    // symbol (leading indices)
  TERM_STRING,   // text
  TERM_RANGE,    // (start, end, step)
  TERM_BLOCK,    // symbol
  TERM_REVERSE,  // (range)
  TERM_TILES,    // (range, size)
  // Statements.
  TERM_DEFINE,        // (a `value` term for each new symbol, then the value)
  TERM_DEFINE_ARRAY,  // symbol, nest (element)
  TERM_ASSIGN,        // (places, then the value, which a store to a narrow float still converts)
  TERM_UPDATE,        // op or function (places, then a value of the type to compute in)
  TERM_SEQUENCE,      // (statements)
  TERM_IF,            // (condition, body, perhaps another)
  TERM_WHILE,         // (condition, body)
  TERM_FOR,           // nest (body)
  TERM_BREAK,
  TERM_CONTINUE,
  TERM_RETURN,  // (perhaps a value)
  TERM_PRINT,   // (strings and values)
  TERM_ASSERT,  // text (condition)
  TERM_SPAWN,   // text (values and places)
} TermKind;

struct Term {
  TermKind kind;
  bool is_literal;     // a constant that has yet to take a type; `type` is its default
  bool varies;         // a constant that differs between configurations
  bool lost_fraction;  // a literal that came of an inexact integer division
  bool is_implicit;    // a conversion that the user did not write
  bool has_effects;    // evaluating it may write memory
  bool has_break;      // of a `while`
  Span span;
  ValueType type;
  Terms operands;
  union {
    Operator op;
    Reducer reducer;
    AtomicKind atomic;
  };
  union {
    Constant constant;
    ValueType target;  // may be narrow, where `type` is what that widens to
    struct {
      Symbol *symbol;
      const Function *function;
      const Nest *nest;
      const char *text;
    };
  };
};

// A function's size is solved from one extent of an argument, which is affine in it.
typedef struct {
  const Symbol *size;
  int parameter, axis;
} Solution;

typedef struct {
  Function *function;
  Span span;
} Callee;

struct Function {
  const char *name;
  const Syntax *syntax;
  Symbols parameters;
  LIST(Solution) solutions;  // each uses only the sizes before it
  ValueType result;
  const Term *body;
  int slot_count;
  const Term *identity;  // if it is `@associative`: a constant, or a tuple of them
  bool commutative;
  // The checker's own.
  enum { SIGNATURE_UNCHECKED, SIGNATURE_INVALID, SIGNATURE_VALID } signature;
  enum { CALLS_UNMEASURED, CALLS_MEASURING, CALLS_MEASURED } measure;
  LIST(Callee) callees;
  int height, term_count;  // with its calls inlined, once measured
};

static inline const Term *operand_of(const Term *term, int position) {
  return term->operands.items[position];
}
static inline const Term *last_operand(const Term *term) {
  return operand_of(term, term->operands.count - 1);
}
static inline Type scalar_of(const Term *term) { return term->type.parts[0]; }
static inline bool is_memory(const Symbol *symbol) { return symbol->kind >= SYMBOL_VARIABLE; }

#endif
