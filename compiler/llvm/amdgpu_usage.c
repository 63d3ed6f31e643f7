// Reads an entry's resource symbols and its kernel descriptor, which LLVM's AMDGPUUsage describes.
#include <llvm-c/Core.h>
#include <llvm-c/Object.h>
#include <string.h>

#include "compiler/llvm/code.h"
#include "lang/diagnostics.h"

static bool names(LLVMSymbolIteratorRef symbol, const char *entry, const char *suffix) {
  const char *name = LLVMGetSymbolName(symbol);
  size_t length = strlen(entry);
  return !strncmp(name, entry, length) && !strcmp(name + length, suffix);
}

// It is the descriptor's first field.
static uint32_t group_segment_size(LLVMBinaryRef binary, LLVMSymbolIteratorRef descriptor) {
  LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(binary);
  LLVMMoveToContainingSection(section, descriptor);
  uint32_t size;
  memcpy(&size, LLVMGetSectionContents(section) + LLVMGetSymbolAddress(descriptor), sizeof size);
  LLVMDisposeSectionIterator(section);
  return size;
}

bool read_amd_usage(Bytes object, const char *entry, Usage *usage) {
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRange(object.bytes, object.size, "", false);
  char *message = NULL;
  LLVMBinaryRef binary = LLVMCreateBinary(buffer, NULL, &message);
  INVARIANT(binary, "LLVM cannot read its own object: %s", message);
  int vector = 0, accumulating = 0;
  LLVMSymbolIteratorRef symbol = LLVMObjectFileCopySymbolIterator(binary);
  for (; !LLVMObjectFileIsSymbolIteratorAtEnd(binary, symbol); LLVMMoveToNextSymbol(symbol)) {
    int value = (int)LLVMGetSymbolAddress(symbol);
    if (names(symbol, entry, ".num_vgpr")) vector = value;
    if (names(symbol, entry, ".num_agpr")) accumulating = value;
    if (names(symbol, entry, ".private_seg_size")) usage->private_bytes = value;
    if (names(symbol, entry, ".kd")) usage->shared_bytes = group_segment_size(binary, symbol);
  }
  // Both kinds come from one file, the second from a multiple of 4.
  usage->registers = accumulating ? (int)round_up(vector, 4) + accumulating : vector;
  LLVMDisposeSymbolIterator(symbol);
  LLVMDisposeBinary(binary);
  LLVMDisposeMemoryBuffer(buffer);
  return usage->registers > 0;
}
