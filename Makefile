# make         builds build/moonstat, and build/moonstat.so for `require "moonstat"`
# make demo    installs missing packages, builds, and analyses the sample files
# make test    installs missing packages, builds, and runs the specs
# make test-sanitizers  runs them under AddressSanitizer, UBSan and ThreadSanitizer
# make test-system  checks the report in Chromium, Slurm, and installing; installs what it needs
# make test-aarch64  runs the core's specs on an emulated aarch64; installs the tools for it
# make install, make uninstall  under PREFIX (/usr/local), within DESTDIR
# make deb     builds a Debian package in build/
# make fuzz    runs libFuzzer on the readers and the plugins; installs clang for it
# make bench   times moonstat beside DuckDB and hyperfine, where they are installed
# make bench-allocator  times the pool allocator beside malloc
# make lint    checks format, warnings and types; `make format` fixes the format
# make reference  rewrites docs/api.md from the annotations

BUILD ?= build
LUA ?= lua5.4
CFLAGS ?= -O3 -g
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MODULEDIR ?= $(PREFIX)/lib/lua/5.4
DATADIR ?= $(PREFIX)/share
ZSHDIR ?= $(DATADIR)/zsh/site-functions
PKG_CONFIG ?= pkg-config

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wvla
# No contraction into fused multiply-adds: compensated sums need each rounding where it is written.
LANGUAGE = -std=c11 -D_GNU_SOURCE -ffp-contract=off -Icore \
  $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags lua5.4 cairo))
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) -fPIC -fvisibility=hidden -pthread $(CPPFLAGS) $(CFLAGS)
# Cairo and libedit are loaded on first use: see core/base/library.h.
CORE_LIBRARIES := -lcsv -lgsl -lgslcblas -lsqlite3 -lutf8proc -lisal -lzstd -lm -ldl -pthread
LUA_LIBRARIES = $(shell $(PKG_CONFIG) --libs lua5.4 lua5.4-lpeg lua5.4-filesystem lua5.4-cjson)

CORE_SOURCES := $(wildcard core/*/*.c)
C_FILES := core/main.c core/launcher.c $(CORE_SOURCES) $(wildcard core/*/*.h tests/*/*.[ch])
BUNDLED := $(sort $(wildcard scripts/*.lua scripts/shared/*.lua) $(shell find lua plugins -name '*.lua'))
LUA_FOLDERS := core lua plugins scripts tests
OBJECTS := $(CORE_SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/bundle.o
JOBS := $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc 2>/dev/null || echo 1))

# Where .ci/tools puts stylua, lua-language-server, actionlint and DuckDB.
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/moonstat
lint format: export PATH := $(TOOLS)/node_modules/.bin:$(TOOLS)/conda/bin:$(PATH)
test-system: export PATH := $(PATH):$(TOOLS)/duckdb/bin:$(TOOLS)/actionlint/bin

.PHONY: install install-programs uninstall deb
.PHONY: all demo test test-sanitizers test-address test-thread test-system test-aarch64
.PHONY: fuzz bench bench-allocator lint format reference clean prerequisites FORCE
.DELETE_ON_ERROR:

all: $(BUILD)/moonstat $(BUILD)/moonstat.so

$(BUILD)/moonstat: $(BUILD)/core/main.o $(OBJECTS)
	@echo "link $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LUA_LIBRARIES) $(CORE_LIBRARIES)

$(BUILD)/moonstat.so: $(OBJECTS)
	@echo "link $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^ $(CORE_LIBRARIES)

$(BUILD)/%.o: %.c | prerequisites
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/bundle.o: $(BUILD)/bundle.c
	@$(COMPILE) -c -o $@ $<

$(BUILD)/bundle.c: core/bundle.lua $(BUILD)/launcher $(BUNDLED) $(BUILD)/bundle.list
	@echo "bundle $(words $(BUNDLED)) Lua files"
	@$(LUA) core/bundle.lua $@ $(BUILD)/launcher $(BUNDLED)

# Its size is the floor of every run's peak memory, so it gets no sanitizer. Its symbols are bound at
# its start, and not while it times a run.
$(BUILD)/launcher: core/launcher.c core/process/protocol.h | prerequisites
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(filter-out -fsanitize% -fno-sanitize%,$(CFLAGS)) \
	  -s -Wl,-z,now -o $@ $<

# Changes when a Lua file is added or removed, which no time stamp shows.
$(BUILD)/bundle.list: FORCE
	@mkdir -p $(@D)
	@echo '$(BUNDLED)' | cmp -s - $@ || echo '$(BUNDLED)' > $@

prerequisites:
	@sh scripts/packaging/packages check build

demo:
	@sh scripts/packaging/packages install build
	@$(MAKE) --no-print-directory -s $(JOBS) all
	@sh scripts/examples/demo.sh $(BUILD)/moonstat

# SPECS picks some: make test SPECS=tests/frame/frame_spec.lua
test:
	@sh scripts/packaging/packages install build test
	@$(MAKE) --no-print-directory $(JOBS) all
	@MOONSTAT_BUILD=$(BUILD) $(LUA) tests/suite.lua $(SPECS)

# The two run one after the other, since each takes all cores. SPECS works as for `make test`.
test-sanitizers:
	@$(MAKE) --no-print-directory test-address
	@$(MAKE) --no-print-directory test-thread

test-address: SANITIZE := address,undefined,float-cast-overflow
test-thread: SANITIZE := thread
# The other specs mostly wait for programs, and start no thread that these do not.
test-thread: SPECS ?= $(addprefix tests/,core frame stats input plugins render analysis scripts)
test-address test-thread: test-%:
	@sh scripts/packaging/packages install build test
	@$(MAKE) --no-print-directory $(JOBS) BUILD=$(BUILD)/$* CPPFLAGS='$(CPPFLAGS) -DMS_CHECKED' \
	  CFLAGS='-O1 -g -fno-omit-frame-pointer -fsanitize=$(SANITIZE)' all
	@MOONSTAT_BUILD=$(BUILD)/$* MOONSTAT_SANITIZER=$* $(LUA) tests/suite.lua $(SPECS)

# The checks that need more than the build does: the report in a browser, experiments on a one-node
# Slurm, installing, and other tools reading our output. CHECKS picks some.
test-system:
	@sh scripts/packaging/packages install build test system
	@$(MAKE) --no-print-directory $(JOBS) all
	@MOONSTAT_BUILD=$(BUILD) $(LUA) tests/run.lua --pattern=_check $(or $(CHECKS),tests/system)

# Also checks that the native build needs no extension of x86-64. SPECS works as for `make test`.
test-aarch64:
	@sh scripts/packaging/packages install build test cross
	@$(MAKE) --no-print-directory $(JOBS) all
	@sh tests/portability $(BUILD) $(SPECS)

$(BUILD)/moonstat.1: scripts/docs/man.lua $(BUILD)/moonstat
	@$(BUILD)/moonstat $< > $@

$(BUILD)/completion.%: scripts/docs/completion.lua $(BUILD)/moonstat
	@$(BUILD)/moonstat $< $* > $@

install-programs: all
	install -D $(BUILD)/moonstat '$(DESTDIR)$(BINDIR)/moonstat'
	install -Dm644 $(BUILD)/moonstat.so '$(DESTDIR)$(MODULEDIR)/moonstat.so'

# The Lua is compiled into the program. These copies are for editors, and to copy from.
SHARED = $(DESTDIR)$(DATADIR)
install: install-programs $(BUILD)/moonstat.1 $(BUILD)/completion.bash $(BUILD)/completion.zsh
	install -Dm644 $(BUILD)/moonstat.1 '$(SHARED)/man/man1/moonstat.1'
	install -Dm644 $(BUILD)/completion.bash '$(SHARED)/bash-completion/completions/moonstat'
	install -Dm644 $(BUILD)/completion.zsh '$(DESTDIR)$(ZSHDIR)/_moonstat'
	rm -rf '$(SHARED)/moonstat' && install -d '$(SHARED)/moonstat'
	cp -R README.md docs lua plugins scripts '$(SHARED)/moonstat'
	rm -r '$(SHARED)/moonstat/scripts/docs' '$(SHARED)/moonstat/scripts/packaging'
	chmod -R u+w,go-w,a+rX '$(SHARED)/moonstat'

uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/moonstat' '$(DESTDIR)$(MODULEDIR)/moonstat.so'
	rm -f '$(SHARED)/man/man1/moonstat.1' '$(SHARED)/bash-completion/completions/moonstat'
	rm -rf '$(DESTDIR)$(ZSHDIR)/_moonstat' '$(SHARED)/moonstat'

deb:
	@sh scripts/packaging/packages install build package
	@$(MAKE) --no-print-directory -s $(JOBS) all
	@sh scripts/packaging/deb $(BUILD)

# TARGET picks some, and FUZZ_SECONDS=0 only replays the seeds: make fuzz TARGET=csv FUZZ_SECONDS=60
FUZZ_PROGRAMS := csv json lines quantity source
FUZZ_SCRIPTS := files formats rules threads
TARGET = $(FUZZ_PROGRAMS) $(FUZZ_SCRIPTS)
FUZZ_SECONDS ?= 600
FUZZ_FLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
fuzz:
	@sh scripts/packaging/packages install build fuzz
	@$(MAKE) --no-print-directory -s $(JOBS) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_FLAGS)' \
	  $(TARGET:%=$(BUILD)/fuzz/%)
	@sh tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(TARGET)

$(FUZZ_SCRIPTS:%=$(BUILD)/%): $(BUILD)/script
	@ln -f $< $@

$(FUZZ_PROGRAMS:%=$(BUILD)/%) $(BUILD)/script: $(BUILD)/%: \
  $(BUILD)/tests/fuzz/%.o $(BUILD)/tests/fuzz/fuzz.o $(OBJECTS)
	@echo "link $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LUA_LIBRARIES) $(CORE_LIBRARIES) -lz

# ONLY is a Lua pattern that picks jobs, SCALE multiplies the input, and RUNS is 5 by default.
SCALE ?= 1
bench: export PATH := $(abspath $(BUILD)):$(PATH):$(TOOLS)/duckdb/bin
bench: all
	@mkdir -p $(BUILD)/bench-$(SCALE)
	@cd $(BUILD)/bench-$(SCALE) && export ONLY='$(ONLY)' SCALE=$(SCALE) && \
	  moonstat run $(CURDIR)/tests/bench/speed.lua --rerun && \
	  if [ -z "$$ONLY" ] && command -v hyperfine > /dev/null; then \
	    echo && moonstat $(CURDIR)/tests/bench/overhead.lua; fi
	@echo "The runs are in $(BUILD)/bench-$(SCALE)/speed.db, for 'moonstat compare --by config'."

$(BUILD)/moonstat-malloc: core/main.c $(OBJECTS)
	@echo "link $@"
	@$(COMPILE) -DMS_NO_POOL $(LDFLAGS) -o $@ $^ $(LUA_LIBRARIES) $(CORE_LIBRARIES)

bench-allocator: export PATH := $(abspath $(BUILD)):$(PATH)
bench-allocator: all $(BUILD)/moonstat-malloc
	@mkdir -p $(BUILD)/$@
	@cd $(BUILD)/$@ && moonstat run $(CURDIR)/tests/bench/allocator.lua --rerun

lint:
	@echo clang-format
	@clang-format --dry-run --Werror $(C_FILES)
	@$(MAKE) --no-print-directory -s $(JOBS) BUILD=$(BUILD)/strict CFLAGS='$(CFLAGS) -Werror' all
	@echo clang-tidy
	@printf '%s\n' $(filter %.c,$(C_FILES)) | \
	  xargs -P "$$(nproc)" -I FILE clang-tidy --quiet FILE -- \
	  $(LANGUAGE) $(WARNINGS) -fno-caret-diagnostics
	env stylua --check $(LUA_FOLDERS)
	luacheck --quiet $(LUA_FOLDERS)
	env lua-language-server --check=. --checklevel=Warning \
	  --logpath=$(abspath $(BUILD))/types --metapath=$(abspath $(BUILD))/types/meta

format:
	@clang-format -i $(C_FILES)
	@env stylua $(LUA_FOLDERS)

reference: all
	$(BUILD)/moonstat scripts/docs/reference.lua > $(BUILD)/api.md && mv $(BUILD)/api.md docs/api.md

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(BUILD)/core/main.d $(wildcard $(BUILD)/tests/fuzz/*.d)
