#include "compiler/output/identity.h"

#include <ctype.h>
#include <elf.h>
#include <string.h>

#include "compiler/output/ptx_lines.h"

// FNV-1a.
uint64_t hash_bytes(uint64_t hash, Bytes bytes) {
  for (size_t index = 0; index < bytes.size; index++)
    hash = (hash ^ (unsigned char)bytes.bytes[index]) * 0x100000001b3;
  return hash;
}

// Leaves out the numbers in names such as argmax_12_0 and table$12, which tell a unit's place.
// Here and below, what `-g` adds does not count, so that it keeps the results of tuning.
static uint64_t hash_text(const char *text) {
  uint64_t hash = FIRST_HASH;
  while (*text) {
    hash = hash_bytes(hash, (Bytes){text, 1});
    bool may_precede_place = *text == '_' || *text == '$';
    text = *text == '\n' ? after_line_directives(text + 1) : text + 1;
    while (may_precede_place && isdigit((unsigned char)*text)) text++;
  }
  return hash;
}

static Elf64_Shdr section_of(const char *object, const Elf64_Ehdr *header, int index) {
  Elf64_Shdr section;
  memcpy(&section, object + header->e_shoff + index * sizeof section, sizeof section);
  return section;
}

static bool is_for_debugger(const char *name) { return strstr(name, ".debug_"); }

// The order of an object's names depends on their spelling, so their hashes are added.
static uint64_t hash_object(const char *object) {
  Elf64_Ehdr header;
  memcpy(&header, object, sizeof header);
  uint64_t hash = FIRST_HASH, names = 0;
  const char *section_names = object + section_of(object, &header, header.e_shstrndx).sh_offset;
  for (int index = 0; index < header.e_shnum; index++) {
    Elf64_Shdr section = section_of(object, &header, index);
    if (is_for_debugger(section_names + section.sh_name)) continue;
    const char *start = object + section.sh_offset;
    if (section.sh_type == SHT_PROGBITS) hash = hash_bytes(hash, (Bytes){start, section.sh_size});
    if (section.sh_type != SHT_STRTAB) continue;
    for (const char *name = start; name < start + section.sh_size; name += strlen(name) + 1)
      if (!is_for_debugger(name)) names += hash_text(name);
  }
  return hash + names;
}

uint64_t hash_code(Bytes code) {
  bool is_object = code.size >= sizeof(Elf64_Ehdr) && !memcmp(code.bytes, ELFMAG, SELFMAG);
  return is_object ? hash_object(code.bytes) : hash_text(code.bytes);
}
