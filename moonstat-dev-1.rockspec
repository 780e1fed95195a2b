-- luarocks --lua-version 5.4 make
rockspec_format = "3.0"
package = "moonstat"
version = "dev-1"
source = { url = "." }
description = {
  summary = "Statistics and verdicts from benchmark and profiler output",
  license = "GPL-3.0",
}
supported_platforms = { "linux" }
-- The other libraries are the system's, which luarocks cannot see. The build names any it lacks.
dependencies = { "lua >= 5.4, < 5.5" }
build = {
  type = "make",
  build_target = "all",
  install_target = "install-programs",
  build_variables = { CFLAGS = "$(CFLAGS) -O3" },
  install_variables = { BINDIR = "$(BINDIR)", MODULEDIR = "$(LIBDIR)" },
  copy_directories = { "docs" },
}
