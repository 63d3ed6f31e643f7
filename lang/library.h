// The standard library: the files of lang/library, which the build embeds.
#ifndef LANG_LIBRARY_H
#define LANG_LIBRARY_H

typedef struct {
  const char *path;  // as `import` spells it
  const char *text;
} LibraryFile;

extern const LibraryFile library_files[];  // ends with a NULL path

#endif
