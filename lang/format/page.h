// Text with places where a line may break, and its layout in lines of limited width.
//
//   "f("  open  "a,"  break  "b"  close  ")"        f(a, b)    or    f(a,
//                                                                      b)
#ifndef LANG_FORMAT_PAGE_H
#define LANG_FORMAT_PAGE_H

#include <stdbool.h>

#include "lang/arena.h"

typedef enum {
  PIECE_WORD,
  PIECE_COMMENT,  // on lines of its own
  PIECE_SPACE,
  PIECE_BREAK,  // a space, or a new line if what follows does not fit
  PIECE_LINE,
  PIECE_BLANK_LINE,
  PIECE_ALIGN,   // opens a group whose lines start at this column
  PIECE_INDENT,  // opens a group whose lines start one level deeper
  PIECE_LIST,    // likewise; its items stand on lines of their own unless all of it fits
  PIECE_CLOSE,
} PieceKind;

typedef struct {
  PieceKind kind;
  const char *text;
  Text remark;         // comments that follow it on its line
  bool ends_line;      // the last of those is a `//` one
  bool follows_blank;  // it keeps a blank line before it, if it starts a line anyway
} Piece;

typedef LIST(Piece) Page;

const char *lay_out(Arena *arena, const Page *page);

#endif
