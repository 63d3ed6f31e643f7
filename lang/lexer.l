/* Tokens. The source is valid UTF-8 with '\n' line ends, so neither is a concern here. */
%top{
#include "lang/limits.h"
#include "lang/parser.h"
}
%{
#define YYSTYPE TILE_STYPE
#define YYLTYPE TILE_LTYPE
#define YY_DECL static int scan(YYSTYPE *yylval_param, YYLTYPE *yylloc_param, yyscan_t yyscanner)
#define YY_USER_ACTION                                                            \
  *yylloc = (Span){yyextra->source, yyextra->offset, yyextra->offset + yyleng};   \
  yyextra->offset += yyleng;

#define LEAF(token, node) return (yylval->NAME = (node)) ? (token) : TILE_error
#define WORD(token, kind) LEAF(token, token_syntax(yyextra, kind, *yylloc))
#define UPDATE(op) yylval->ASSIGNMENT = (op); return ASSIGNMENT
#define REFUSE(...) report_error(yyextra->diagnostics, *yylloc, __VA_ARGS__); return TILE_error
%}

%option reentrant bison-bridge bison-locations noyywrap noinput nounput nodefault never-interactive
%option 8bit warn prefix="tile_" extra-type="Parser *"
%x COMMENT

DIGITS    [0-9]+(_[0-9]+)*
HEX       0[xX][0-9a-fA-F]+(_[0-9a-fA-F]+)*
EXPONENT  [eE][+-]?[0-9]+
FLOAT     (({DIGITS}"."{DIGITS}?|"."{DIGITS}){EXPONENT}?|{DIGITS}{EXPONENT})[fF]?

%%

[ \t\n\f\v]+        ;
"//".*              { APPEND(yyextra->arena, yyextra->file->comments, *yylloc); }
"/*"                { yyextra->comment_start = yylloc->start; BEGIN(COMMENT); }
<COMMENT>[^*]+|"*"  ;
<COMMENT>"*/"       {
                      yylloc->start = yyextra->comment_start;
                      APPEND(yyextra->arena, yyextra->file->comments, *yylloc);
                      BEGIN(INITIAL);
                    }
<COMMENT><<EOF>>    {
                      BEGIN(INITIAL);
                      *yylloc = (Span){yyextra->source, yyextra->comment_start, yyextra->comment_start + 2};
                      REFUSE("this comment is never closed");
                    }

"kernel"            { return KERNEL; }
"fn"                { return FN; }
"import"            { return IMPORT; }
"const"             { return CONST; }
"let"               { return LET; }
"var"               { return VAR; }
"for"               { return FOR; }
"in"                { return IN; }
"if"                { return IF; }
"else"              { return ELSE; }
"while"             { return WHILE; }
"break"             { return BREAK; }
"continue"          { return CONTINUE; }
"return"            { return RETURN; }
"spawn"             { return SPAWN; }
"true"|"false"      { WORD(BOOL, SYNTAX_BOOL); }

  /* These mean something in one place, and are names everywhere else. */
"out"               { WORD(OUT, SYNTAX_NAME); }
"inout"             { WORD(INOUT, SYNTAX_NAME); }
"strided"           { WORD(STRIDED, SYNTAX_NAME); }
"optional"          { WORD(OPTIONAL, SYNTAX_NAME); }
"step"              { WORD(STEP, SYNTAX_NAME); }
"tune"              { WORD(TUNE, SYNTAX_NAME); }
"pick"              { WORD(PICK, SYNTAX_NAME); }
"fits"              { WORD(FITS, SYNTAX_NAME); }
"case"              { WORD(CASE, SYNTAX_NAME); }
"where"             { WORD(WHERE, SYNTAX_NAME); }
"require"           { WORD(REQUIRE, SYNTAX_NAME); }
"alias"             { WORD(ALIAS, SYNTAX_NAME); }
"key"               { WORD(KEY, SYNTAX_NAME); }
"math"              { WORD(MATH, SYNTAX_NAME); }
[A-Za-z_][A-Za-z0-9_]*  { WORD(NAME, SYNTAX_NAME); }

{DIGITS}/".."           { WORD(NUMBER, SYNTAX_NUMBER); /* 1..5 is not 1. .5 */ }
{DIGITS}|{HEX}|{FLOAT}  { WORD(NUMBER, SYNTAX_NUMBER); }
({DIGITS}|{FLOAT})[A-Za-z_][A-Za-z0-9_]*  { REFUSE("'%.40s' is not a number", yytext); }

\"([^"\\\n]|\\.)*\"     { LEAF(STRING, string_syntax(yyextra, *yylloc)); }
\"([^"\\\n]|\\.)*       { REFUSE("this string is not closed on its line"); }

"+="                { UPDATE(OPERATOR_ADD); }
"-="                { UPDATE(OPERATOR_SUBTRACT); }
"*="                { UPDATE(OPERATOR_MULTIPLY); }
"/="                { UPDATE(OPERATOR_DIVIDE); }
"%="                { UPDATE(OPERATOR_REMAINDER); }
"&="                { UPDATE(OPERATOR_BIT_AND); }
"|="                { UPDATE(OPERATOR_BIT_OR); }
"^="                { UPDATE(OPERATOR_BIT_XOR); }
"<<="               { UPDATE(OPERATOR_SHIFT_LEFT); }
">>="               { UPDATE(OPERATOR_SHIFT_RIGHT); }
"++"|"--"/";"       { REFUSE("there is no '%s'; write '%c= 1'", yytext, yytext[0]); }
"**"                { REFUSE("there is no '**'; write 'pow(x, y)'"); }
"..="|"..."         { REFUSE("a range is written 'a..b', and excludes b"); }
"<<"                { return SHIFT_LEFT; }
">>"                { return SHIFT_RIGHT; }
"=="                { return EQUAL; }
"!="                { return NOT_EQUAL; }
"<="                { return AT_MOST; }
">="                { return AT_LEAST; }
"&&"                { return AND; }
"||"                { return OR; }
"->"                { return ARROW; }
".."                { return DOTS; }
[-+*/%&|^~!<>=?:;,.@(){}\[\]]  { return yytext[0]; }

[\xc0-\xff][\x80-\xbf]*|.  { report_stray_character(yyextra, *yylloc); return TILE_error; }
<<EOF>>             {
                      *yylloc = (Span){yyextra->source, yyextra->offset, yyextra->offset};
                      return TILE_EOF;
                    }

%%

int tile_lex(TILE_STYPE *value, Span *span, void *scanner) {
  Parser *parser = yyget_extra(scanner);
  if (++parser->token_count == MAX_TOKENS) {
    report_error(parser->diagnostics, parser->token, "a file may have at most %d tokens", MAX_TOKENS);
    parser->gave_up = true;
  }
  parser->gave_up |= too_many_errors(parser->diagnostics);
  if (parser->gave_up) return TILE_EOF;
  int token = scan(value, span, scanner);
  parser->previous = parser->token;
  parser->token = *span;
  return token;
}

bool parse_source(Arena *arena, Diagnostics *diagnostics, const Source *source, ParsedFile *file) {
  Parser parser = {.arena = arena, .diagnostics = diagnostics, .source = source, .file = file};
  int errors = error_count(diagnostics);
  *file = (ParsedFile){0};
  yyscan_t scanner;
  if (yylex_init_extra(&parser, &scanner) != 0) {
    report_failure(diagnostics, "cannot read '%s': out of memory", source->path);
    return false;
  }
  yy_scan_bytes(source->text, (int)source->size, scanner);
  bool parsed = tile_parse(scanner, &parser) == 0;
  yylex_destroy(scanner);
  return parsed && error_count(diagnostics) == errors && !too_many_errors(diagnostics);
}
