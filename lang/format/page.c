#include "lang/format/page.h"

#include <string.h>

#include "lang/source.h"

enum { LINE_WIDTH = 100, INDENT = 2, LAST_ALIGNED_COLUMN = 60 };

typedef struct {
  int indent;
  bool is_broken_list;
} Group;

typedef struct {
  const Page *page;
  Text text;
  LIST(Group) groups;
  int column;
  // What is owed to the next word. Nothing is written ahead, so no line ends in spaces.
  int line_ends;
  bool space, must_break;
  bool by_choice;  // the line ends only because it is full
} Layout;

static int width_of(const char *text) {
  int width = 0;
  for (; *text && width <= LINE_WIDTH; text++) width += starts_character(*text);
  return width;
}

static bool opens_group(PieceKind kind) { return kind >= PIECE_ALIGN && kind <= PIECE_LIST; }

// Whether the pieces after `first` fit, up to the next break that is not in a group within theirs.
// For a list, `depth` is 1, and a comment inside it means that it does not fit.
static bool fits(const Layout *layout, int first, int depth) {
  int room = LINE_WIDTH - layout->column - layout->space;
  bool is_list = depth > 0, has_left = false;
  for (int i = first + 1; i < layout->page->count && room >= 0; i++) {
    const Piece *piece = &layout->page->items[i];
    bool breaks = piece->kind == PIECE_LINE || piece->kind == PIECE_BLANK_LINE ||
                  piece->kind == PIECE_COMMENT;
    bool may_break = piece->kind == PIECE_BREAK || piece->kind == PIECE_LIST;
    if (may_break && (has_left || (depth == 0 && piece->kind == PIECE_BREAK))) return true;
    if (piece->kind == PIECE_WORD) room -= width_of(piece->text);
    room -= piece->kind == PIECE_SPACE || piece->kind == PIECE_BREAK;
    if (breaks || piece->ends_line) return room >= 0 && (!is_list || has_left);
    depth += opens_group(piece->kind) - (piece->kind == PIECE_CLOSE);
    has_left |= depth < is_list;
  }
  return room >= 0;
}

static Group *innermost(Layout *layout) { return &layout->groups.items[layout->groups.count - 1]; }

static void end_line(Layout *layout, int count) {
  if (layout->line_ends < count) layout->line_ends = count;
  layout->column = innermost(layout)->indent;
  layout->space = layout->must_break = layout->by_choice = false;
}

static void write_word(Layout *layout, const Piece *piece) {
  bool is_comment = piece->kind == PIECE_COMMENT;
  if (layout->must_break || is_comment) end_line(layout, 1);
  if (layout->line_ends && piece->follows_blank && !layout->by_choice) layout->line_ends = 2;
  if (layout->line_ends && layout->text.size) {
    text_format(&layout->text, "%.*s%*s", layout->line_ends, "\n\n", layout->column, "");
  } else if (layout->space) {
    text_append(&layout->text, " ", 1);
    layout->column++;
  }
  const char *remark = text_string(&piece->remark);
  text_format(&layout->text, "%s%s", piece->text, remark);
  layout->column += width_of(piece->text) + width_of(remark);
  layout->line_ends = 0;
  layout->space = piece->remark.size > 0;
  layout->must_break = is_comment || piece->ends_line;
}

static void open_group(Layout *layout, int position) {
  PieceKind kind = layout->page->items[position].kind;
  Group group = {.indent = innermost(layout)->indent + INDENT};
  if (kind == PIECE_ALIGN) {
    if (layout->must_break) end_line(layout, 1);
    int column = layout->column + layout->space;
    group.indent = column <= LAST_ALIGNED_COLUMN ? column : innermost(layout)->indent;
  }
  group.is_broken_list = kind == PIECE_LIST && (layout->must_break || !fits(layout, position, 1));
  APPEND(layout->text.arena, layout->groups, group);
  if (group.is_broken_list) end_line(layout, 1);
}

static void place_break(Layout *layout, int position) {
  if (layout->line_ends) return;
  layout->space = true;
  if (!layout->must_break && fits(layout, position, 0)) return;
  bool by_choice = !layout->must_break;
  end_line(layout, 1);
  layout->by_choice = by_choice;
}

const char *lay_out(Arena *arena, const Page *page) {
  Layout layout = {.page = page, .text = {.arena = arena}};
  APPEND(arena, layout.groups, (Group){0});
  for (int i = 0; i < page->count; i++) {
    switch (page->items[i].kind) {
      case PIECE_WORD:
      case PIECE_COMMENT: write_word(&layout, &page->items[i]); break;
      case PIECE_SPACE: layout.space = !layout.line_ends; break;
      case PIECE_BREAK: place_break(&layout, i); break;
      case PIECE_LINE: end_line(&layout, 1); break;
      case PIECE_BLANK_LINE: end_line(&layout, 2); break;
      case PIECE_CLOSE:
        if (layout.groups.items[--layout.groups.count].is_broken_list) end_line(&layout, 1);
        break;
      default: open_group(&layout, i);
    }
  }
  if (layout.text.size) text_append(&layout.text, "\n", 1);
  return text_string(&layout.text);
}
