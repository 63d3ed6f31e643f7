# The programs that include tilec's headers are built by the tests that run them. They are listed
# here, with those headers, so that the linter and editors can read them.
set(examples ${PROJECT_SOURCE_DIR}/examples)
file(GLOB sources CONFIGURE_DEPENDS *.c ../commands/*.c ../debugging/*.c ../release/project/*.c
     ${examples}/applications/*.c)
add_library(embedding_programs STATIC EXCLUDE_FROM_ALL ${sources})
target_link_libraries(embedding_programs PRIVATE tilec::tilert)

set(TILE_ARCH sm_80)
foreach(name kernels/argmax kernels/axpy kernels/jacobi applications/logistic)
  tile_add_kernels(embedding_programs ${examples}/${name}.tile)
endforeach()
tile_add_kernels(embedding_programs ../commands/linked_kernels.tile NAME kernels)
foreach(name two three)
  tile_add_kernels(embedding_programs ../commands/linked_scale.tile NAME ${name} PREFIX ${name}_)
endforeach()
tile_add_kernels(embedding_programs ../release/project/scale.tile NAME scaling PREFIX my_
                 INCLUDE_DIRECTORIES ../release/project/imports)
