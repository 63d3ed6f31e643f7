#include "lang/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CHUNK = 1 << 14, LARGEST_CHUNK = 1 << 20 };

typedef struct Chunk {
  struct Chunk *next;
  size_t used, size;
  alignas(max_align_t) char bytes[];
} Chunk;

struct Arena {
  Chunk *chunks;
  Arena *children, *sibling;
  Arena **link;  // what points to this arena in its parent's list
};

static void *allocate_or_exit(size_t size) {
  void *memory = malloc(size);
  if (memory) return memory;
  fputs("tilec: error: out of memory\n", stderr);
  exit(1);
}

Arena *arena_create(Arena *parent_or_null) {
  Arena *arena = allocate_or_exit(sizeof(Arena));
  *arena = (Arena){0};
  if (!parent_or_null) return arena;
  arena->link = &parent_or_null->children;
  arena->sibling = *arena->link;
  if (arena->sibling) arena->sibling->link = &arena->sibling;
  *arena->link = arena;
  return arena;
}

static void release(Arena *arena) {
  for (Arena *child = arena->children, *next; child; child = next) {
    next = child->sibling;
    release(child);
  }
  for (Chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
    next = chunk->next;
    free(chunk);
  }
  free(arena);
}

void arena_free(Arena *arena) {
  if (!arena) return;
  if (arena->link) *arena->link = arena->sibling;
  if (arena->sibling) arena->sibling->link = arena->link;
  release(arena);
}

void *arena_allocate(Arena *arena, size_t size) {
  size = (size + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
  Chunk *chunk = arena->chunks;
  if (!chunk || chunk->size - chunk->used < size) {
    size_t room = chunk ? 2 * chunk->size : FIRST_CHUNK;
    if (room > LARGEST_CHUNK) room = LARGEST_CHUNK;
    if (room < size) room = size;
    chunk = allocate_or_exit(sizeof(Chunk) + room);
    *chunk = (Chunk){.next = arena->chunks, .size = room};
    arena->chunks = chunk;
  }
  chunk->used += size;
  // A fresh page that is read before it is written faults twice, and interrupts the other threads.
  return memset(chunk->bytes + chunk->used - size, 0, size);
}

void *arena_copy(Arena *arena, const void *bytes, size_t size) {
  void *copy = arena_allocate(arena, size + 1);
  if (size) memcpy(copy, bytes, size);
  return copy;
}

char *arena_format_list(Arena *arena, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
  va_end(again);
  char *text = arena_allocate(arena, size);
  vsnprintf(text, size, format, arguments);
  return text;
}

char *arena_format(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = arena_format_list(arena, format, arguments);
  va_end(arguments);
  return text;
}

void *arena_grow(Arena *arena, void *items, int count, int *capacity, size_t item_size) {
  if (count < *capacity) return items;
  *capacity = count < 2 ? 4 : 2 * count;
  void *larger = arena_allocate(arena, (size_t)*capacity * item_size);
  if (count) memcpy(larger, items, (size_t)count * item_size);
  return larger;
}

static char *extend(Text *text, size_t size) {
  if (text->size + size >= text->capacity) {
    text->capacity = 2 * (text->size + size) + 64;
    char *larger = arena_allocate(text->arena, text->capacity);
    if (text->size) memcpy(larger, text->bytes, text->size);
    text->bytes = larger;
  }
  text->size += size;
  text->bytes[text->size] = 0;
  return text->bytes + text->size - size;
}

void text_append(Text *text, const void *bytes, size_t size) {
  if (size) memcpy(extend(text, size), bytes, size);
}

void text_format(Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  va_start(arguments, format);
  vsnprintf(extend(text, size), size + 1, format, arguments);
  va_end(arguments);
}

const char *text_string(const Text *text) { return text->bytes ? text->bytes : ""; }
