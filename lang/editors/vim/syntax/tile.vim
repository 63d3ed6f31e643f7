" Syntax highlighting for Tile.
if exists('b:current_syntax')
  finish
endif

syntax keyword tileKeyword kernel fn import const let var for in if else while break continue return spawn
syntax keyword tileConstant true false inf nan
syntax keyword tileType bool i32 u32 i64 u64 f32 f64 i8 u8 i16 u16 f16 bf16 f8e4m3 f8e5m2 tf32

" These words are names too, so they count only where an operand or a call follows.
syntax match tileKeyword /\v<(out|inout|strided|optional|step|fits)>\ze\s+(in>)@![[:alnum:]_(]/
syntax match tileKeyword /\v<(tune|pick|case|where|require|alias|key|math)>\ze\s+(in>)@![[:alnum:]_(!]/
syntax match tileBuiltin /\v<(abs|min|max|clamp|mod|cdiv|next_pow2|popcount|clz|mulhi|bitcast)\ze\s*\(/
syntax match tileBuiltin /\v<(floor|ceil|round|trunc|fma|sqrt|rsqrt|exp|exp2|expm1|log|log2|log1p)\ze\s*\(/
syntax match tileBuiltin /\v<(pow|sin|cos|atan2|tanh|erf|isnan|isinf|pad|edge|present|print|assert)\ze\s*\(/
syntax match tileBuiltin /\v<(sum|prod|any|all|argmin|argmax|min_at|max_at|tiles|reverse|pow2)\ze\s*\(/
syntax match tileBuiltin /\v<(atomic_add|atomic_min|atomic_max|atomic_exchange|atomic_cas|atomic_load|atomic_store)\ze\s*\(/

syntax match tileAnnotation /@\w\+/
syntax match tileNumber /\v<\d[0-9_]*(\.\.@![0-9_]*)?([eE][+-]?\d+)?[fF]?/
syntax match tileNumber /\v\.@<!\.\d[0-9_]*([eE][+-]?\d+)?[fF]?/
syntax match tileNumber /\v<0[xX][0-9a-fA-F_]+/
syntax region tileString start=/"/ skip=/\\./ end=/"/ oneline
syntax match tileComment "//.*" contains=@Spell
syntax region tileComment start="/\*" end="\*/" contains=@Spell

highlight default link tileKeyword Keyword
highlight default link tileConstant Constant
highlight default link tileType Type
highlight default link tileBuiltin Function
highlight default link tileAnnotation PreProc
highlight default link tileNumber Number
highlight default link tileString String
highlight default link tileComment Comment

let b:current_syntax = 'tile'
