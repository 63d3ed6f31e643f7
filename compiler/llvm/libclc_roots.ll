; The functions of libclc that library.c may call. `llvm-link --only-needed` adds what they use.
@roots = constant [19 x ptr] [
  ptr @_Z3expd,
  ptr @_Z4exp2d,
  ptr @_Z3logd,
  ptr @_Z4log2d,
  ptr @_Z4tanhd,
  ptr @_Z3erfd,
  ptr @_Z5expm1f,
  ptr @_Z5expm1d,
  ptr @_Z5log1pf,
  ptr @_Z5log1pd,
  ptr @_Z3sinf,
  ptr @_Z3sind,
  ptr @_Z3cosf,
  ptr @_Z3cosd,
  ptr @_Z3powff,
  ptr @_Z3powdd,
  ptr @_Z5atan2ff,
  ptr @_Z5atan2dd,
  ptr @_Z4fmoddd
]

declare void @_Z3expd()
declare void @_Z4exp2d()
declare void @_Z3logd()
declare void @_Z4log2d()
declare void @_Z4tanhd()
declare void @_Z3erfd()
declare void @_Z5expm1f()
declare void @_Z5expm1d()
declare void @_Z5log1pf()
declare void @_Z5log1pd()
declare void @_Z3sinf()
declare void @_Z3sind()
declare void @_Z3cosf()
declare void @_Z3cosd()
declare void @_Z3powff()
declare void @_Z3powdd()
declare void @_Z5atan2ff()
declare void @_Z5atan2dd()
declare void @_Z4fmoddd()
