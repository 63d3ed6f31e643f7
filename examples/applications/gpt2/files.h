// Reading a model's files. As everywhere in this program, an error prints one line and ends it.
#ifndef EXAMPLES_APPLICATIONS_GPT2_FILES_H
#define EXAMPLES_APPLICATIONS_GPT2_FILES_H

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

void *allocate(size_t count, size_t size);  // zeroed
char *join_path(const char *folder, const char *name);
json_t *read_json(const char *path);  // an object

// A safetensors file is the length of a JSON header, that header, and the tensors that it lists.
typedef struct {
  const char *path;
  const uint8_t *mapping, *data;
  size_t mapped_bytes, data_bytes;
  json_t *header;
} Safetensors;

Safetensors open_safetensors(const char *path);
void close_safetensors(Safetensors *file);
// An f32 tensor of just this shape, at any alignment. With 0 rows it is a vector.
const void *find_tensor(const Safetensors *file, const char *name, int64_t rows, int64_t columns);

#endif
