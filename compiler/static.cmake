# What a static tilec links, so that it needs only glibc: LLVM, lld, isl and the C++ library.
enable_language(CXX)
ask_llvm(llvm_folder --libdir)
find_library(LLD_ELF liblldELF.a PATHS ${llvm_folder} NO_DEFAULT_PATH)
if(NOT LLD_ELF)
  message(FATAL_ERROR "A static tilec needs lld's libraries: Debian's package liblld-22-dev")
endif()

set(targets AArch64 AMDGPU NVPTX X86)
ask_llvm(archives --link-static --libnames ${targets} passes linker bitreader bitwriter dtlto option)
list(FILTER archives EXCLUDE REGEX Polly)
list(TRANSFORM archives PREPEND ${llvm_folder}/)

add_library(tile_own_lld STATIC output/own_lld.cpp)
set_target_properties(tile_own_lld PROPERTIES CXX_STANDARD 17)
target_include_directories(tile_own_lld SYSTEM PRIVATE ${llvm_headers})
target_link_options(tile_own_lld INTERFACE -static-libstdc++ -static-libgcc -Wl,--gc-sections)

ask_llvm(all_targets --targets-built)
foreach(target IN LISTS all_targets)
  foreach(part Target TargetInfo TargetMC AsmPrinter AsmParser)
    if(NOT "${archives}" MATCHES "LLVM${target}CodeGen" OR
       (part STREQUAL AsmParser AND NOT "${archives}" MATCHES "LLVM${target}AsmParser"))
      target_link_options(tile_own_lld INTERFACE
                          -Wl,--defsym=LLVMInitialize${target}${part}=initialize_absent_target)
    endif()
  endforeach()
endforeach()

target_link_libraries(tile_own_lld INTERFACE ${LLD_ELF} ${llvm_folder}/liblldCommon.a ${archives}
                                             -l:libz.a -l:libzstd.a)
set(llvm_libraries tile_own_lld)
set(isl_libraries -l:libisl.a -l:libgmp.a)
set_property(SOURCE output/linker.c tilec/main.c APPEND PROPERTY COMPILE_DEFINITIONS TILE_STATIC)
