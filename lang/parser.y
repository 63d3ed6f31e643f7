/* The grammar. It builds a tree and nothing else: names, types and folding belong to check/. */
%require "3.8"
%define api.pure full
%define api.prefix {tile_}
%define api.value.type union
%define api.location.type {Span}
%define parse.error custom
%define parse.lac full
%locations
%param {void *scanner}
%parse-param {Parser *parser}
%expect 0

%code requires {
#include "lang/parsing.h"
}

%code provides {
int tile_lex(TILE_STYPE *value, Span *span, void *scanner);
}

%code {
#include <string.h>

#define YYLLOC_DEFAULT(whole, parts, count)                                                    \
  ((whole) = (Span){parser->source, (count) ? YYRHSLOC(parts, 1).start : YYRHSLOC(parts, 0).end, \
                    YYRHSLOC(parts, count).end})

#define NODE(at, which, ...) new_syntax(parser, (Syntax){.kind = (which), .span = (at), __VA_ARGS__})
#define NONE ((SyntaxList){0})
#define AND_THEN(list, item) appended(parser, list, item)
#define ONE(item) AND_THEN(NONE, item)
#define TWO(first, second) AND_THEN(ONE(first), second)
#define UNARY(at, which, operand) NODE(at, SYNTAX_OPERATOR, .op = (which), .items = ONE(operand))
#define BINARY(at, which, left, right) \
  NODE(at, SYNTAX_OPERATOR, .op = (which), .items = TWO(left, right))

// With `parse.error custom`, only a full stack comes here.
static void tile_error(const Span *span, void *scanner, Parser *parser, const char *message) {
  (void)scanner, (void)message;
  report_too_deep(parser, *span);
}
}

%token <const Syntax *> NAME NUMBER BOOL STRING
%token <const Syntax *> OUT "out" INOUT "inout" STRIDED "strided" OPTIONAL "optional" STEP "step"
%token <const Syntax *> TUNE "tune" PICK "pick" FITS "fits" CASE "case" WHERE "where"
%token <const Syntax *> REQUIRE "require" ALIAS "alias" KEY "key" MATH "math"
%token KERNEL "kernel" FN "fn" IMPORT "import" CONST "const" LET "let" VAR "var" FOR "for" IN "in"
%token IF "if" ELSE "else" WHILE "while" BREAK "break" CONTINUE "continue" RETURN "return"
%token SPAWN "spawn"
%token SHIFT_LEFT "<<" SHIFT_RIGHT ">>" EQUAL "==" NOT_EQUAL "!=" AT_MOST "<=" AT_LEAST ">="
%token AND "&&" OR "||" ARROW "->" DOTS ".."
%token <Operator> ASSIGNMENT

%type <const Syntax *> item definition constant parameter type declared_type result default_value clause
%type <const Syntax *> values block statement if_statement pattern array_header header iterator
%type <const Syntax *> annotation range expression postfix primary filter name
%type <SyntaxList> parameters parameter_list types extents clauses statements names iterators
%type <SyntaxList> annotations arguments ranges
%type <unsigned> modifiers
%type <SyntaxKind> binder

%right '?' ':'
%left "||"
%left "&&"
%left "==" "!="
%left '<' "<=" '>' ">="
%left '|'
%left '^'
%left '&'
%left "<<" ">>"
%left '+' '-'
%left '*' '/' '%'
%precedence PREFIX

%%

file
  : %empty
  | file item                  { parser->file->items = AND_THEN(parser->file->items, $item); }
  | file error definition      { /* go on from the next definition, to report more */ }
  ;

item
  : "import" STRING ';'        { $$ = NODE(@$, SYNTAX_IMPORT, .value = $STRING); }
  | constant
  | definition
  ;

constant
  : "const" name '=' expression ';'  { $$ = NODE(@$, SYNTAX_CONST, .name = $name, .value = $expression); }
  ;

definition
  : "kernel" name '(' parameters ')' clauses block
      { $$ = NODE(@$, SYNTAX_KERNEL, .name = $name, .items = $parameters, .extras = $clauses,
                  .body = $block); }
  | "fn" name '(' parameters ')' result annotations block
      { $$ = NODE(@$, SYNTAX_FUNCTION, .name = $name, .items = $parameters, .type = $result,
                  .extras = $annotations, .body = $block); }
  ;

result
  : %empty                     { $$ = NULL; }
  | "->" type                  { $$ = $type; }
  ;

parameters
  : %empty                     { $$ = NONE; }
  | parameter_list comma
  ;

parameter_list
  : parameter                     { $$ = ONE($1); }
  | parameter_list ',' parameter  { $$ = AND_THEN($1, $3); }
  ;

parameter
  : name ':' type default_value
      { $$ = NODE(@$, SYNTAX_PARAMETER, .name = $name, .type = $type, .value = $default_value); }
  | "out" name ':' type default_value
      { $$ = NODE(@$, SYNTAX_PARAMETER, .name = $name, .type = $type, .value = $default_value,
                  .modifiers = MODIFIER_OUT); }
  | "inout" name ':' type default_value
      { $$ = NODE(@$, SYNTAX_PARAMETER, .name = $name, .type = $type, .value = $default_value,
                  .modifiers = MODIFIER_INOUT); }
  ;

default_value
  : %empty                     { $$ = NULL; }
  | '=' expression             { $$ = $expression; }
  ;

type
  : NAME extents               { $$ = NODE(@$, SYNTAX_TYPE, .name = $NAME, .items = $extents); }
  | modifiers NAME extents
      { $$ = NODE(@$, SYNTAX_TYPE, .name = $NAME, .items = $extents, .modifiers = $modifiers); }
  | '(' types comma ')'        { $$ = NODE(@$, SYNTAX_GROUP, .items = $types); }
  ;

modifiers
  : "strided"                  { $$ = MODIFIER_STRIDED; }
  | "optional"                 { $$ = MODIFIER_OPTIONAL; }
  | "strided" "optional"       { $$ = MODIFIER_STRIDED | MODIFIER_OPTIONAL; }
  | "optional" "strided"       { $$ = MODIFIER_STRIDED | MODIFIER_OPTIONAL; }
  ;

extents
  : %empty                     { $$ = NONE; }
  | '[' ranges comma ']'       { $$ = $ranges; }
  ;

types
  : type                       { $$ = ONE($1); }
  | types ',' type             { $$ = AND_THEN($1, $3); }
  ;

clauses
  : %empty                     { $$ = NONE; }
  | clauses clause             { $$ = AND_THEN($1, $2); }
  ;

clause
  : constant
  | "let" name '=' expression ';'   { $$ = NODE(@$, SYNTAX_LET, .name = $name, .value = $expression); }
  | "tune" pattern '=' values ';'   { $$ = NODE(@$, SYNTAX_TUNE, .name = $pattern, .value = $values); }
  | "pick" name '=' values "fits" expression ';'
      { $$ = NODE(@$, SYNTAX_PICK, .name = $name, .value = $values, .condition = $expression); }
  | "case" name '=' values ';'      { $$ = NODE(@$, SYNTAX_CASE, .name = $name, .value = $values); }
  | "where" expression ';'          { $$ = NODE(@$, SYNTAX_WHERE, .value = $expression); }
  | "require" expression ';'        { $$ = NODE(@$, SYNTAX_REQUIRE, .value = $expression); }
  | "alias" name '=' name ';'       { $$ = NODE(@$, SYNTAX_ALIAS, .name = $2, .value = $4); }
  | "key" arguments ';'             { $$ = NODE(@$, SYNTAX_KEY, .items = $arguments); }
  | "math" name ';'                 { $$ = NODE(@$, SYNTAX_MATH, .name = $name); }
  ;

values
  : '{' ranges comma '}'       { $$ = NODE(@$, SYNTAX_SET, .items = $ranges); }
  | range
  ;

block
  : '{' statements '}'         { $$ = NODE(@$, SYNTAX_BLOCK, .items = $statements); }
  | '{' statements error '}'   { $$ = NODE(@$, SYNTAX_BLOCK, .items = $statements); }
  ;

statements
  : %empty                     { $$ = NONE; }
  | statements statement       { $$ = AND_THEN($1, $2); }
  | statements error ';'       { $$ = $1; yyerrok; }
  | statements error block     { $$ = $1; }
  ;

statement
  : binder pattern array_header declared_type '=' expression ';'
      { $$ = NODE(@$, $binder, .name = $pattern, .header = $array_header, .type = $declared_type,
                  .value = $expression); }
  | expression '=' expression ';'   { $$ = NODE(@$, SYNTAX_ASSIGN, .name = $1, .value = $3); }
  | expression ASSIGNMENT expression ';'
      { $$ = NODE(@$, SYNTAX_ASSIGN, .name = $1, .op = $2, .value = $3); }
  | expression ';'                  { $$ = NODE(@$, SYNTAX_PERFORM, .value = $1); }
  | block
  | if_statement
  | "while" expression block   { $$ = NODE(@$, SYNTAX_WHILE, .condition = $expression, .body = $block); }
  | "for" header block         { $$ = NODE(@$, SYNTAX_FOR, .header = $header, .body = $block); }
  | "break" ';'                { $$ = NODE(@$, SYNTAX_BREAK); }
  | "continue" ';'             { $$ = NODE(@$, SYNTAX_CONTINUE); }
  | "return" ';'               { $$ = NODE(@$, SYNTAX_RETURN); }
  | "return" expression ';'    { $$ = NODE(@$, SYNTAX_RETURN, .value = $expression); }
  | "spawn" name '(' arguments ')' ';'
      { $$ = NODE(@$, SYNTAX_SPAWN, .name = $name, .items = $arguments); }
  ;

if_statement
  : "if" expression block      { $$ = NODE(@$, SYNTAX_IF, .condition = $2, .body = $3); }
  | "if" expression block "else" block
      { $$ = NODE(@$, SYNTAX_IF, .condition = $2, .body = $3, .otherwise = $5); }
  | "if" expression block "else" if_statement
      { $$ = NODE(@$, SYNTAX_IF, .condition = $2, .body = $3, .otherwise = $5); }
  ;

binder
  : "let"                      { $$ = SYNTAX_LET; }
  | "var"                      { $$ = SYNTAX_VAR; }
  ;

pattern
  : name
  | '(' names comma ')'        { $$ = NODE(@$, SYNTAX_GROUP, .items = $names); }
  ;

names
  : name                       { $$ = ONE($1); }
  | names ',' name             { $$ = AND_THEN($1, $3); }
  ;

array_header
  : %empty                     { $$ = NULL; }
  | '[' header ']'             { $$ = $header; }
  ;

declared_type
  : %empty                     { $$ = NULL; }
  | ':' type                   { $$ = $type; }
  ;

header
  : iterators comma annotations
      { $$ = NODE(@$, SYNTAX_HEADER, .items = $iterators, .extras = $annotations); }
  ;

iterators
  : iterator                   { $$ = ONE($1); }
  | iterators ',' iterator     { $$ = AND_THEN($1, $3); }
  ;

iterator
  : name "in" range            { $$ = NODE(@$, SYNTAX_ITERATOR, .name = $name, .value = $range); }
  ;

annotations
  : %empty                     { $$ = NONE; }
  | annotations annotation     { $$ = AND_THEN($1, $2); }
  ;

annotation
  : '@' name                   { $$ = NODE(@$, SYNTAX_ANNOTATION, .name = $name); }
  | '@' name '(' arguments ')' { $$ = NODE(@$, SYNTAX_ANNOTATION, .name = $name, .items = $arguments); }
  ;

arguments
  : %empty                     { $$ = NONE; }
  | ranges comma
  ;

ranges
  : range                      { $$ = ONE($1); }
  | ranges ',' range           { $$ = AND_THEN($1, $3); }
  ;

range
  : expression
  | expression ".." expression { $$ = NODE(@$, SYNTAX_RANGE, .items = TWO($1, $3)); }
  | expression ".." expression "step" expression
      { $$ = NODE(@$, SYNTAX_RANGE, .items = AND_THEN(TWO($1, $3), $5)); }
  ;

expression
  : postfix
  | expression '?' expression ':' expression
      { $$ = NODE(@$, SYNTAX_CHOICE, .condition = $1, .value = $3, .otherwise = $5); }
  | expression "||" expression   { $$ = BINARY(@$, OPERATOR_OR, $1, $3); }
  | expression "&&" expression   { $$ = BINARY(@$, OPERATOR_AND, $1, $3); }
  | expression "==" expression   { $$ = BINARY(@$, OPERATOR_EQUAL, $1, $3); }
  | expression "!=" expression   { $$ = BINARY(@$, OPERATOR_NOT_EQUAL, $1, $3); }
  | expression '<' expression    { $$ = BINARY(@$, OPERATOR_LESS, $1, $3); }
  | expression "<=" expression   { $$ = BINARY(@$, OPERATOR_AT_MOST, $1, $3); }
  | expression '>' expression    { $$ = BINARY(@$, OPERATOR_GREATER, $1, $3); }
  | expression ">=" expression   { $$ = BINARY(@$, OPERATOR_AT_LEAST, $1, $3); }
  | expression '|' expression    { $$ = BINARY(@$, OPERATOR_BIT_OR, $1, $3); }
  | expression '^' expression    { $$ = BINARY(@$, OPERATOR_BIT_XOR, $1, $3); }
  | expression '&' expression    { $$ = BINARY(@$, OPERATOR_BIT_AND, $1, $3); }
  | expression "<<" expression   { $$ = BINARY(@$, OPERATOR_SHIFT_LEFT, $1, $3); }
  | expression ">>" expression   { $$ = BINARY(@$, OPERATOR_SHIFT_RIGHT, $1, $3); }
  | expression '+' expression    { $$ = BINARY(@$, OPERATOR_ADD, $1, $3); }
  | expression '-' expression    { $$ = BINARY(@$, OPERATOR_SUBTRACT, $1, $3); }
  | expression '*' expression    { $$ = BINARY(@$, OPERATOR_MULTIPLY, $1, $3); }
  | expression '/' expression    { $$ = BINARY(@$, OPERATOR_DIVIDE, $1, $3); }
  | expression '%' expression    { $$ = BINARY(@$, OPERATOR_REMAINDER, $1, $3); }
  | '+' expression %prec PREFIX  { $$ = UNARY(@$, OPERATOR_PLUS, $2); }
  | '-' expression %prec PREFIX  { $$ = UNARY(@$, OPERATOR_NEGATE, $2); }
  | '!' expression %prec PREFIX  { $$ = UNARY(@$, OPERATOR_NOT, $2); }
  | '~' expression %prec PREFIX  { $$ = UNARY(@$, OPERATOR_COMPLEMENT, $2); }
  ;

postfix
  : primary
  | postfix '[' ranges comma ']' { $$ = NODE(@$, SYNTAX_INDEX, .value = $1, .items = $ranges); }
  | postfix '.' name             { $$ = NODE(@$, SYNTAX_FIELD, .value = $1, .name = $name); }
  ;

primary
  : name
  | NUMBER
  | BOOL
  | STRING
  | '(' ranges comma ')'       { $$ = NODE(@$, SYNTAX_GROUP, .items = $ranges); }
  | '[' ranges comma ']'       { $$ = NODE(@$, SYNTAX_TABLE, .items = $ranges); }
  | name '(' arguments ')'     { $$ = NODE(@$, SYNTAX_CALL, .name = $name, .items = $arguments); }
  | name '(' range "for" header filter ')'
      { $$ = NODE(@$, SYNTAX_REDUCTION, .name = $name, .value = $range, .header = $header,
                  .condition = $filter); }
  ;

filter
  : %empty                     { $$ = NULL; }
  | "if" expression            { $$ = $expression; }
  ;

comma: %empty | ',';

name
  : NAME | "out" | "inout" | "strided" | "optional" | "step" | "tune" | "pick" | "fits" | "case"
  | "where" | "require" | "alias" | "key" | "math"
  ;

%%

// The first row whose token may come next words the message: a full list would bury the likely one.
static const struct {
  yysymbol_kind_t token;
  const char *words;
} expectations[] = {
    {YYSYMBOL_KERNEL, "'kernel', 'fn', 'const' or 'import'"},
    {YYSYMBOL_WHILE, "a statement or '}'"},
    {YYSYMBOL_NUMBER, "an expression"},
    {YYSYMBOL_STRING, "a path in double quotes"},
    {YYSYMBOL_CONST, "a clause or '{'"},
    {YYSYMBOL_IN, "'in'"},
};

static bool has_token(const yysymbol_kind_t *tokens, int count, yysymbol_kind_t token) {
  for (int i = 0; i < count; i++) {
    if (tokens[i] == token) return true;
  }
  return false;
}

static bool has_mark(const yysymbol_kind_t *tokens, int count, int mark) {
  return has_token(tokens, count, YYTRANSLATE(mark));
}

static const char *expected_words(Arena *arena, const yysymbol_kind_t *tokens, int count) {
  for (int i = 0; i < COUNT_OF(expectations); i++) {
    if (has_token(tokens, count, expectations[i].token)) return expectations[i].words;
  }
  if (has_token(tokens, count, YYSYMBOL_NAME)) {
    bool is_name = has_token(tokens, count, YYSYMBOL_KEY);
    return !is_name ? "a type" : has_mark(tokens, count, ':') ? "':'" : "a name";
  }
  if (has_token(tokens, count, YYSYMBOL_FITS)) return "'fits'";
  if (has_mark(tokens, count, ';')) return "';'";
  if (has_mark(tokens, count, '{')) return "'{'";
  for (const char *mark = ")]}=:("; *mark; mark++) {
    if (!has_mark(tokens, count, *mark)) continue;
    return arena_format(arena, has_mark(tokens, count, ',') ? "',' or '%c'" : "'%c'", *mark);
  }
  return "something else";
}

static int yyreport_syntax_error(const yypcontext_t *context, void *scanner, Parser *parser) {
  (void)scanner;
  if (parser->gave_up) return 0;
  yysymbol_kind_t tokens[YYNTOKENS], found = yypcontext_token(context);
  int count = yypcontext_expected_tokens(context, tokens, YYNTOKENS);
  const char *words = expected_words(parser->arena, tokens, count);
  Span span = parser->token;
  const char *text = span_text(parser->arena, span);
  // What a line lacks belongs at its end, and not at the start of the next.
  bool is_missing = found == YYSYMBOL_YYEOF ||
                    (strcmp(words, "';'") == 0 && span_line(span) > span_line(parser->previous));
  if (is_missing && parser->previous.source) {
    span = (Span){parser->source, parser->previous.end, parser->previous.end};
  }
  if (found == YYSYMBOL_YYEOF) {
    report_error(parser->diagnostics, span, "expected %s before the end of the file", words);
  } else if (found >= YYSYMBOL_KERNEL && found <= YYSYMBOL_SPAWN && strcmp(words, "a name") == 0) {
    report_error(parser->diagnostics, span, "expected a name, but '%s' is a reserved word", text);
  } else {
    report_error(parser->diagnostics, span, "expected %s before '%.40s'", words, text);
  }
  return 0;
}
