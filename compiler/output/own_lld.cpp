// The lld inside a static tilec. This file is C++ because lld has no C interface.
#include <lld/Common/Driver.h>
#include <llvm/Plugins/PassPlugin.h>

#include <vector>

LLD_HAS_DRIVER(elf)

extern "C" int run_own_lld(int count, char **arguments) {
  std::vector<const char *> words(arguments, arguments + count);
  words[0] = "ld.lld";
  return lld::lldMain(words, llvm::outs(), llvm::errs(), {{lld::Gnu, &lld::elf::link}}).retCode;
}

// lld asks for Polly and every target, to compile bitcode. It gets none from tilec, so these
// stand in for what is left out.
extern "C" void initialize_absent_target() {}
llvm::PassPluginLibraryInfo getPollyPluginInfo() { return {}; }
