#include "lang/program.h"

#include <sys/stat.h>

#include "lang/library.h"
#include "lang/limits.h"
#include "lang/names.h"
#include "lang/reading.h"
#include "lang/syntax.h"

typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  const char *const *include_directories;
  int include_count;
  Program *program;
  NameTable loaded;
  size_t bytes;
  int depth;
} Loader;

static void load_source(Loader *loader, const Source *source);

static bool is_first_visit(Loader *loader, const char *identity) {
  if (find_name(&loader->loaded, identity)) return false;
  bind_name(loader->arena, &loader->loaded, identity, loader);
  return true;
}

// The same for every path to one file, or NULL if there is none.
static const char *file_identity(Arena *arena, const char *path) {
  struct stat status;
  if (stat(path, &status) != 0 || S_ISDIR(status.st_mode)) return NULL;
  return arena_format(arena, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

static bool import_file(Loader *loader, const char *path) {
  const char *identity = file_identity(loader->arena, path);
  if (identity && is_first_visit(loader, identity)) {
    APPEND(loader->arena, loader->program->files, path);
    load_source(loader, read_source(loader->arena, loader->diagnostics, path));
  }
  return identity != NULL;
}

static bool import_from_disk(Loader *loader, const char *importer, const char *path) {
  if (path[0] == '/') return import_file(loader, path);
  const char *slash = strrchr(importer, '/');
  int folder_size = slash ? (int)(slash + 1 - importer) : 0;
  bool found =
      import_file(loader, arena_format(loader->arena, "%.*s%s", folder_size, importer, path));
  for (int i = 0; i < loader->include_count && !found; i++) {
    const char *folder = loader->include_directories[i];
    found = import_file(loader, arena_format(loader->arena, "%s/%s", folder, path));
  }
  return found;
}

static void import_from_library(Loader *loader, const Syntax *path) {
  Suggestion suggestion = {.wanted = path->text};
  for (const LibraryFile *file = library_files; file->path; file++) {
    consider_name(&suggestion, file->path);
    if (!same_name(file->path, path->text)) continue;
    if (!is_first_visit(loader, file->path)) return;
    Source *source = decode_source(loader->arena, loader->diagnostics, file->path, file->text,
                                   strlen(file->text));
    source->from_library = true;
    load_source(loader, source);
    return;
  }
  report_error(loader->diagnostics, path->span,
               "cannot find '%s' beside this file, under -I or in the standard library%s",
               path->text, suggestion_text(loader->arena, &suggestion));
}

static void load_import(Loader *loader, const Syntax *path) {
  if (++loader->depth > MAX_IMPORT_DEPTH) {
    report_error(loader->diagnostics, path->span, "imports are nested more than %d deep",
                 MAX_IMPORT_DEPTH);
  } else if (path->span.source->from_library ||
             !import_from_disk(loader, path->span.source->path, path->text)) {
    import_from_library(loader, path);
  }
  loader->depth--;
}

static void load_source(Loader *loader, const Source *source) {
  if (!source) return;
  loader->bytes += source->size;
  if (loader->bytes > MAX_SOURCE_BYTES) {
    report_failure(loader->diagnostics, "with '%s', the program is larger than the limit of %d MiB",
                   source->path, MAX_SOURCE_BYTES >> 20);
    return;
  }
  ParsedFile file;
  if (!parse_source(loader->arena, loader->diagnostics, source, &file)) return;
  for (int i = 0; i < file.items.count && !too_many_errors(loader->diagnostics); i++) {
    const Syntax *item = file.items.items[i];
    if (item->kind == SYNTAX_IMPORT) load_import(loader, item->value);
  }
  for (int i = 0; i < file.items.count; i++) {
    const Syntax *item = file.items.items[i];
    if (item->kind != SYNTAX_IMPORT) APPEND(loader->arena, loader->program->items, item);
  }
}

Program *load_program(Arena *arena, Diagnostics *diagnostics, const char *path,
                      const char *const *include_directories, int include_count) {
  int errors = error_count(diagnostics);
  Program *program = NEW(arena, Program);
  Loader loader = {.arena = arena,
                   .diagnostics = diagnostics,
                   .include_directories = include_directories,
                   .include_count = include_count,
                   .program = program};
  const char *identity = file_identity(arena, path);
  if (identity) bind_name(arena, &loader.loaded, identity, &loader);
  APPEND(arena, program->files, path);
  program->source = read_source(arena, diagnostics, path);
  load_source(&loader, program->source);
  return error_count(diagnostics) == errors ? program : NULL;
}
