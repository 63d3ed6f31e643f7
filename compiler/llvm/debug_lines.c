// Gives instructions the lines of the source.
#include <stdlib.h>
#include <string.h>

#include "compiler/llvm/debug.h"

// The C API lacks a name for this one. It gives PTX `.loc` and `.file` and nothing else, whereas
// line tables would make ptxas compile for a debugger.
enum { ONLY_DIRECTIVES = 3, DWARF_VERSION = 4 };

static void add_flag(Emitter *emitter, const char *name, unsigned value) {
  LLVMAddModuleFlag(emitter->module, LLVMModuleFlagBehaviorWarning, name, strlen(name),
                    LLVMValueAsMetadata(constant_i32(emitter, value)));
}

// PTX has only ASCII, and no escapes. Of a path that needs more, it gets what it can of the name.
static const char *path_for_ptx(Arena *arena, const char *path) {
  char *copy = arena_format(arena, "%s", path), *slash = strrchr(copy, '/');
  for (char *at = copy; *at; at++)
    if (*at < ' ' || *at > '~' || *at == '"' || *at == '\\') *at = '_';
  return slash && strcmp(copy, path) != 0 ? slash + 1 : copy;
}

// By its whole path, so that a debugger finds it from any directory.
static LLVMMetadataRef debug_file(Emitter *emitter, const Source *source) {
  char *whole = realpath(source->path, NULL);
  const char *path = whole ? whole : source->path;
  if (emitter->target->code == CODE_NVPTX) path = path_for_ptx(emitter->arena, path);
  LLVMMetadataRef file =
      LLVMDIBuilderCreateFile(emitter->debug->builder, path, strlen(path), "", 0);
  free(whole);
  return file;
}

// Debuggers know no Tile. They take it for C, whose expressions are much the same.
void begin_debug(Emitter *emitter) {
  if (!emitter->kernel || !emitter->kernel->debug) return;
  Debug *debug = emitter->debug = NEW(emitter->arena, Debug);
  debug->builder = LLVMCreateDIBuilder(emitter->module);
  bool has_names = emitter->target->level == LEVEL_MEANING;
  LLVMDWARFEmissionKind kind = emitter->target->code == CODE_NVPTX
                                   ? (LLVMDWARFEmissionKind)ONLY_DIRECTIVES
                                   : LLVMDWARFEmissionFull;
  const char *producer = "tilec " TILE_VERSION;
  LLVMDIBuilderCreateCompileUnit(
      debug->builder, LLVMDWARFSourceLanguageC11, debug_file(emitter, emitter->kernel->span.source),
      producer, strlen(producer), !has_names, "", 0, 0, "", 0, kind, 0, false, false, "", 0, "", 0);
  add_flag(emitter, "Debug Info Version", LLVMDebugMetadataVersion());
  add_flag(emitter, "Dwarf Version", DWARF_VERSION);
}

void finish_debug(Emitter *emitter) {
  if (!emitter->debug) return;
  LLVMDIBuilderFinalize(emitter->debug->builder);
  LLVMDisposeDIBuilder(emitter->debug->builder);
  emitter->debug = NULL;
}

Position enter_function(Emitter *emitter, const char *name, Span span,
                        const Position *caller_or_null) {
  LLVMDIBuilderRef builder = emitter->debug->builder;
  LLVMMetadataRef file = debug_file(emitter, span.source);
  LLVMMetadataRef type = LLVMDIBuilderCreateSubroutineType(builder, file, NULL, 0, LLVMDIFlagZero);
  unsigned line = (unsigned)span_line(span);
  Frame *frame = NEW(emitter->arena, Frame);
  frame->function = LLVMDIBuilderCreateFunction(builder, file, name, strlen(name), "", 0, file,
                                                line, type, true, true, line, LLVMDIFlagPrototyped,
                                                emitter->target->level != LEVEL_MEANING);
  if (caller_or_null) {
    frame->caller = arena_copy(emitter->arena, caller_or_null, sizeof(Position));
    frame->called_at = LLVMGetCurrentDebugLocation2(emitter->builder);
  }
  return (Position){.frame = frame, .scope = frame->function};
}

// On `ref` the kernel is inlined in an entry point that fills in its parameters, so that a
// breakpoint on it comes after that.
void describe_function(Emitter *emitter) {
  if (!emitter->debug) return;
  const Kernel *kernel = emitter->kernel;
  bool has_names = emitter->target->level == LEVEL_MEANING;
  Position entry =
      enter_function(emitter, has_names ? "tilec_entry" : kernel->name, kernel->span, NULL);
  LLVMSetSubprogram(emitter->function, entry.scope);
  entry.span = kernel->span;
  go_to_position(emitter, entry);
  if (has_names)
    go_to_position(emitter, enter_function(emitter, kernel->name, kernel->span, &entry));
}

Position current_position(const Emitter *emitter) {
  return emitter->debug ? emitter->debug->position : (Position){0};
}

// A line's file is that of its scope.
static LLVMMetadataRef scope_in_file(Emitter *emitter, const Position *position) {
  FileScope *latest = &emitter->debug->latest;
  if (latest->scope == position->scope && latest->source == position->span.source)
    return latest->located;
  LLVMMetadataRef file = debug_file(emitter, position->span.source), located = position->scope;
  if (file != LLVMDIScopeGetFile(located))
    located = LLVMDIBuilderCreateLexicalBlockFile(emitter->debug->builder, located, file, 0);
  *latest = (FileScope){position->scope, located, position->span.source};
  return located;
}

// A position with no span is a function's start, which still belongs to the line that calls it.
void go_to_position(Emitter *emitter, Position position) {
  if (!emitter->debug) return;
  emitter->debug->position = position;
  LLVMMetadataRef location = position.frame->called_at;
  if (position.span.source) {
    // With columns, a debugger would stop several times in a line.
    location =
        LLVMDIBuilderCreateDebugLocation(emitter->context, (unsigned)span_line(position.span), 0,
                                         scope_in_file(emitter, &position), location);
  }
  LLVMSetCurrentDebugLocation2(emitter->builder, location);
}

void go_to_span(Emitter *emitter, Span span) {
  Position position = current_position(emitter);
  if (span.source && !span.source->from_library) position.span = span;
  go_to_position(emitter, position);
}
