// The program as it was written. Nothing here is resolved or checked, and nothing is lost but
// white space and trailing commas.
#ifndef LANG_SYNTAX_H
#define LANG_SYNTAX_H

#include "lang/diagnostics.h"
#include "lang/operators.h"

// Each comment shows the fields that the kind uses; [brackets with spaces] mark what is optional.
typedef enum {
  // Expressions.
  SYNTAX_NAME,       // text
  SYNTAX_NUMBER,     // text
  SYNTAX_BOOL,       // text
  SYNTAX_STRING,     // text, with its escapes decoded
  SYNTAX_GROUP,      // (items): parentheses, or a tuple of values, names or types
  SYNTAX_TABLE,      // [items]
  SYNTAX_SET,        // {items}
  SYNTAX_OPERATOR,   // op, items
  SYNTAX_CHOICE,     // condition ? value : otherwise
  SYNTAX_CALL,       // name(items)
  SYNTAX_REDUCTION,  // name(value for header [ if condition ])
  SYNTAX_INDEX,      // value[items]
  SYNTAX_FIELD,      // value.name
  SYNTAX_RANGE,      // items: start..end [ step s ]
  // Parts.
  SYNTAX_ITERATOR,    // name in value
  SYNTAX_ANNOTATION,  // @name(items)
  SYNTAX_HEADER,      // items extras
  SYNTAX_TYPE,        // modifiers name[items]
  SYNTAX_PARAMETER,   // modifiers name: type [ = value ]
  // Statements.
  SYNTAX_LET,       // let name [ [header] ] [ : type ] = value;  a clause too
  SYNTAX_VAR,       // likewise
  SYNTAX_ASSIGN,    // name op= value;  where `name` is any expression
  SYNTAX_PERFORM,   // value;
  SYNTAX_BLOCK,     // {items}
  SYNTAX_IF,        // if condition body [ else otherwise ]
  SYNTAX_WHILE,     // while condition body
  SYNTAX_FOR,       // for header body
  SYNTAX_BREAK,     // break;
  SYNTAX_CONTINUE,  // continue;
  SYNTAX_RETURN,    // return [ value ];
  SYNTAX_SPAWN,     // spawn name(items);
  // Clauses.
  SYNTAX_TUNE,     // tune name = value;
  SYNTAX_PICK,     // pick name = value fits condition;
  SYNTAX_CASE,     // case name = value;
  SYNTAX_WHERE,    // where value;
  SYNTAX_REQUIRE,  // require value;
  SYNTAX_ALIAS,    // alias name = value;
  SYNTAX_KEY,      // key items;
  SYNTAX_MATH,     // math name;
  // Items.
  SYNTAX_IMPORT,    // import value;
  SYNTAX_CONST,     // const name = value;  a clause too
  SYNTAX_FUNCTION,  // fn name(items) [ -> type ] extras body
  SYNTAX_KERNEL,    // kernel name(items) extras body
} SyntaxKind;

enum { MODIFIER_OUT = 1, MODIFIER_INOUT = 2, MODIFIER_STRIDED = 4, MODIFIER_OPTIONAL = 8 };

typedef struct Syntax Syntax;
typedef LIST(const Syntax *) SyntaxList;

struct Syntax {
  SyntaxKind kind;
  Operator op;
  unsigned modifiers;
  int height;  // of the tree below it
  Span span;
  const char *text;
  const Syntax *name, *type, *header, *condition, *value, *otherwise, *body;
  SyntaxList items;
  SyntaxList extras;  // annotations, or a kernel's clauses
};

typedef struct {
  SyntaxList items;
  LIST(Span) comments;  // in order
} ParsedFile;

// Reports each syntax error that it can recover from, and then returns false.
bool parse_source(Arena *arena, Diagnostics *diagnostics, const Source *source, ParsedFile *file);

// The items of a tuple, or else the node alone.
static inline int part_count(const Syntax *syntax) {
  return syntax->kind == SYNTAX_GROUP ? syntax->items.count : 1;
}
static inline const Syntax *part_of(const Syntax *syntax, int position) {
  return syntax->kind == SYNTAX_GROUP ? syntax->items.items[position] : syntax;
}

const Syntax *without_parentheses(const Syntax *syntax);

// Calls `visit` on the tree's nodes, outer ones first and then in source order.
void walk_syntax(const Syntax *syntax, void (*visit)(const Syntax *, void *), void *state);

#endif
