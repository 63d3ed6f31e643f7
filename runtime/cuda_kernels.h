// The tuner's own kernels for NVIDIA GPUs. tests/commands/test_tuner_kernels.py interprets them.
#ifndef RUNTIME_CUDA_KERNELS_H
#define RUNTIME_CUDA_KERNELS_H

enum { TUNER_THREADS = 256, EVICTION_BLOCK_BYTES = TUNER_THREADS * 16 };

static const char tuner_ptx[] =
    ".version 6.3\n"
    ".target sm_75\n"
    ".address_size 64\n"

    // Each thread reads 16 bytes. They are zero, so the store never happens; it keeps the load
    // alive.
    ".visible .entry tilert_evict(.param .u64 memory) {\n"
    ".reg .u32 %block, %index;\n"
    ".reg .u64 %address, %low, %high;\n"
    ".reg .pred %differ;\n"
    "ld.param.u64 %address, [memory];\n"
    "mov.u32 %block, %ctaid.x;\n"
    "mov.u32 %index, %tid.x;\n"
    "mad.lo.u32 %index, %block, 256, %index;\n"
    "mad.wide.u32 %address, %index, 16, %address;\n"
    "ld.global.v2.u64 {%low, %high}, [%address];\n"
    "setp.ne.u64 %differ, %low, %high;\n"
    "@%differ st.global.u64 [%address], %high;\n"
    "ret;\n"
    "}\n"

    // `tilert_agrees` on each element of a `Comparison`. An element of any width is cut from the
    // aligned word that holds it.
    ".visible .entry tilert_compare(.param .align 8 .b8 c[104]) {\n"
    ".reg .u32 %block, %r;\n"
    ".reg .b64 %got, %want, %size, %bytes, %mask, %at, %step, %a, %b, %t, %k;\n"
    ".reg .pred %p, %opposite;\n"
    "ld.param.u64 %got, [c];\n"
    "ld.param.u64 %want, [c+8];\n"
    "ld.param.u64 %size, [c+16];\n"
    "ld.param.u64 %bytes, [c+32];\n"
    "ld.param.u64 %mask, [c+40];\n"
    "mov.u32 %block, %ctaid.x;\n"
    "mov.u32 %r, %tid.x;\n"
    "mad.lo.u32 %r, %block, 256, %r;\n"
    "cvt.u64.u32 %at, %r;\n"
    "mul.lo.u64 %at, %at, %bytes;\n"
    "mov.u32 %r, %nctaid.x;\n"
    "mul.wide.u32 %step, %r, 256;\n"
    "mul.lo.u64 %step, %step, %bytes;\n"
    "sub.u64 %at, %at, %step;\n"
    "next:\n"
    "add.u64 %at, %at, %step;\n"
    "setp.ge.u64 %p, %at, %size;\n"
    "@%p ret;\n"
#define LOAD_ELEMENT(value, base)                      \
  "add.u64 %t, " base                                  \
  ", %at;\ncvt.u32.u64 %r, %t;\nand.b64 %t, %t, -8;\n" \
  "ld.global.u64 " value                               \
  ", [%t];\nand.b32 %r, %r, 7;\nshl.b32 %r, %r, 3;\n"  \
  "shr.u64 " value ", " value ", %r;\nand.b64 " value ", " value ", %mask;\n"
    LOAD_ELEMENT("%a", "%got") LOAD_ELEMENT("%b", "%want")
    "setp.eq.u64 %p, %a, %b;\n"
    "@%p bra next;\n"
    "ld.param.u64 %k, [c+48];\n"  // magnitude
    "xor.b64 %t, %a, %b;\n"
    "setp.gt.u64 %opposite, %t, %k;\n"
    "and.b64 %a, %a, %k;\n"
    "and.b64 %b, %b, %k;\n"
    "ld.param.u64 %k, [c+64];\n"  // infinity
    "min.u64 %t, %a, %b;\n"
    "setp.gt.u64 %p, %t, %k;\n"
    "@%p bra next;\n"
    "ld.param.u64 %k, [c+56];\n"  // largest
    "max.u64 %t, %a, %b;\n"
    "setp.gt.u64 %p, %t, %k;\n"
    "@%p bra differs;\n"
    "ld.param.u32 %r, [c+72];\n"  // shift
    "shl.b64 %a, %a, %r;\n"
    "shl.b64 %b, %b, %r;\n"
    "ld.param.f64 %k, [c+80];\n"  // scale
    "mul.rn.f64 %a, %a, %k;\n"
    "mul.rn.f64 %b, %b, %k;\n"
    "@%opposite neg.f64 %a, %a;\n"
    "sub.rn.f64 %a, %a, %b;\n"
    "abs.f64 %a, %a;\n"
    "ld.param.f64 %k, [c+88];\n"  // relative
    "mul.rn.f64 %b, %b, %k;\n"
    "ld.param.f64 %k, [c+96];\n"  // absolute
    "add.rn.f64 %b, %b, %k;\n"
    "setp.le.f64 %p, %a, %b;\n"
    "@%p bra next;\n"
    "differs:\n"
    "ld.param.u64 %k, [c+24];\n"  // verdict
    "sub.u64 %t, %size, %at;\n"
    "red.global.max.u64 [%k], %t;\n"
    "ret;\n"
    "}\n";

#endif
