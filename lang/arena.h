// Memory for one compilation: allocated piecemeal and freed at once, so nothing has an owner.
#ifndef LANG_ARENA_H
#define LANG_ARENA_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int64_t round_up(int64_t value, int64_t grain) {  // of a value from 0
  return (value + grain - 1) / grain * grain;
}

typedef struct Arena Arena;

// A child is freed with its parent, or earlier by `arena_free`, and may be used by another thread.
Arena *arena_create(Arena *parent_or_null);
void arena_free(Arena *arena);

void *arena_allocate(Arena *arena, size_t size);  // zeroed, aligned for any type, never NULL
void *arena_copy(Arena *arena, const void *bytes, size_t size);  // and a zero byte after them
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_format_list(Arena *arena, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

#define NEW(arena, Type) ((Type *)arena_allocate(arena, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) \
  ((Type *)arena_allocate(arena, sizeof(Type) * (size_t)(count)))

// A growing array; all zeros is the empty one. `APPEND` evaluates `list` more than once.
#define LIST(Type)       \
  struct {               \
    Type *items;         \
    int count, capacity; \
  }
#define APPEND(arena, list, ...)                                                               \
  ((list).items =                                                                              \
       arena_grow(arena, (list).items, (list).count, &(list).capacity, sizeof(*(list).items)), \
   (list).items[(list).count] = (__VA_ARGS__), (void)(list).count++)
void *arena_grow(Arena *arena, void *items, int count, int *capacity, size_t item_size);

// Text under construction; `{.arena = arena}` is the empty one. `bytes` is zero-terminated.
typedef struct {
  Arena *arena;
  char *bytes;
  size_t size, capacity;
} Text;

void text_append(Text *text, const void *bytes, size_t size);
void text_format(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
const char *text_string(const Text *text);  // "" while empty

#endif
