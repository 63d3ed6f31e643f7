# The programs that include tilec's headers are built by the tests that run them. They are listed
# here, with those headers, so that the linter and editors can read them.
set(folder ${PROJECT_BINARY_DIR}/launchers)
file(MAKE_DIRECTORY ${folder})

function(add_launchers name source)
  add_custom_command(OUTPUT ${folder}/${name}.h
                     COMMAND tilec ${source} --arch sm_80 ${ARGN} -o ${folder}/${name}.o
                             --header ${folder}/${name}.h
                     WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                     DEPENDS ${PROJECT_SOURCE_DIR}/${source})
  set(headers ${headers} ${folder}/${name}.h PARENT_SCOPE)
endfunction()

foreach(name argmax axpy jacobi)
  add_launchers(${name} examples/kernels/${name}.tile)
endforeach()
add_launchers(logistic examples/applications/logistic.tile)
add_launchers(kernels tests/commands/linked_kernels.tile)
foreach(name two three)
  add_launchers(${name} tests/commands/linked_scale.tile --prefix ${name}_)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.c ../commands/*.c ../../examples/applications/*.c)
add_library(embedding_programs OBJECT ${sources} ${headers})
target_include_directories(embedding_programs PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
target_include_directories(embedding_programs SYSTEM PRIVATE ${folder})
