# What the manylinux wheel takes from the portable build in ROOT. Nothing is compiled.
cmake_minimum_required(VERSION 3.20)
project(millrace_wheel LANGUAGES NONE)

add_custom_target(python_package) # pyproject.toml asks for it.
install(DIRECTORY ${ROOT}/lib/millrace/python/millrace DESTINATION . COMPONENT wheel)

# pip puts these under the environment's prefix, where the programs find their libraries as they do
# in ROOT. The companion is left out, since pyarrow does its work.
install(DIRECTORY ${ROOT}/ DESTINATION ${SKBUILD_DATA_DIR} USE_SOURCE_PERMISSIONS COMPONENT wheel
        REGEX "/(README|libexec|lib/millrace/(parquet|python))$" EXCLUDE)
install(FILES ${ROOT}/README DESTINATION ${SKBUILD_DATA_DIR}/share/doc/millrace COMPONENT wheel)
