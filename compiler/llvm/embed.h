// Puts a file that the build has made into the program.
#ifndef COMPILER_LLVM_EMBED_H
#define COMPILER_LLVM_EMBED_H

// Declares `name`, its bytes, and `name_size`. A zero byte follows them.
#define EMBED_FILE(name, path)                                                         \
  __asm__(".pushsection .rodata\n.balign 16\n" #name ":\n.incbin \"" path "\"\n" #name \
          "_end:\n.byte 0\n.balign 4\n" #name "_size:\n.long " #name "_end - " #name   \
          "\n.popsection");                                                            \
  extern const char name[] __attribute__((visibility("hidden")));                      \
  extern const unsigned name##_size __attribute__((visibility("hidden")))

#endif
