# `make help` lists the targets.

VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config
# Debian's Python packages serve its own interpreter, whichever comes first on PATH.
PYTHON ?= /usr/bin/python3

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-6s %s\n' $(1) $(2))

ARCH ?= $(if $(findstring aarch64,$(shell $(CC) -dumpmachine)),arm64,x86)
LIBRARIES := libbpf libelf zlib yajl libevent_core libevent_extra
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wcast-qual -Wmissing-prototypes -Wstrict-prototypes -Wpointer-arith -Wnull-dereference
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection -U_FORTIFY_SOURCE \
	-D_FORTIFY_SOURCE=2 $(if $(filter x86,$(ARCH)),-fcf-protection,-mbranch-protection=standard)
CFLAGS ?= -O2 -g
WERROR ?= -Werror
SOURCE_FLAGS := -std=gnu17 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -Iuser -Ibpf -isystem $(BUILD)
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(WERROR) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK_FLAGS := -pthread -Wl,-z,relro,-z,now,--as-needed
BPF_FLAGS := -target bpf -mcpu=v2 -O2 -g -D__TARGET_ARCH_$(ARCH) -Ivmlinux \
	-idirafter /usr/include/$(shell uname -m)-linux-gnu -fdebug-prefix-map=$(CURDIR)=.
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

SOURCES := $(wildcard user/*.c user/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
# All that runs without BPF, which the unit tests link.
PORTABLE := $(filter-out user/main.c user/cli/% user/trace/%,$(SOURCES))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
WORKLOADS := $(BUILD)/workloads/.built $(patsubst tests/%.c,$(BUILD)/%.so,$(wildcard tests/workloads/*.c))
C_FILES := $(wildcard bpf/* vmlinux/*.h user/*.c user/*/*.[ch] tests/*/*.[ch] tools/*/*.c)
JAVA_HOME ?= $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all help clean test test-unit test-live lint format demo jdks workloads needs-build

all: $(BUILD)/gcbpf ## build build/gcbpf

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 14

needs-build:
	@tools/packages.sh check build

$(BUILD)/gcbpf.bpf.o: bpf/gcbpf.bpf.c | needs-build
	$(call say,BPF,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -Wall -Wextra -Wshadow $(WERROR) -MMD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.dwarf
	$(Q)$(BPFTOOL) gen object $@ $@.dwarf

$(BUILD)/gcbpf.skel.h: $(BUILD)/gcbpf.bpf.o
	$(call say,SKEL,$@)
	$(Q)$(BPFTOOL) gen skeleton $< name gcbpf > $@

$(BUILD)/user/trace/kernel.o: $(BUILD)/gcbpf.skel.h

$(BUILD)/user/format/html.o $(BUILD)/sanitized/user/format/html.o: $(wildcard user/format/html/*)

$(BUILD)/%.o: %.c | needs-build
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(COMPILE) $(HARDENING) -c $< -o $@

$(BUILD)/gcbpf: $(OBJECTS)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -pie $(LINK_FLAGS) $(LDFLAGS) $^ $$($(PKG_CONFIG) --libs $(LIBRARIES)) -o $@

$(BUILD)/sanitized/%.o: %.c | needs-build
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(COMPILE) -O1 $(SANITIZE) -c $< -o $@

$(BUILD)/sanitized/portable.a: $(PORTABLE:%.c=$(BUILD)/sanitized/%.o)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/tests/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/portable.a
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(SANITIZE) $^ $$($(PKG_CONFIG) --libs cmocka $(LIBRARIES)) -o $@

$(BUILD)/workloads/.built: $(wildcard tests/workloads/*.java)
	$(call say,JAVAC,$(@D))
	$(Q)javac --release 8 -encoding UTF-8 -Xlint:all,-options -Werror -d $(@D) $^ && touch $@

$(BUILD)/workloads/%.so: tests/workloads/%.c
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -O2 -Wall -Wextra $(WERROR) -shared -fPIC -isystem $(JAVA_HOME)/include \
		-isystem $(JAVA_HOME)/include/linux $< -o $@

workloads: $(WORKLOADS)

# Targets that install packages build in a second make, which sees what was installed.
prepare = @tools/packages.sh install $(1) && $(MAKE) --no-print-directory -j$$(nproc) $(2)

test: ## install what is missing, then run all tests (needs root)
	$(call prepare,test,all workloads $(UNIT_TESTS))
	@tools/jdks.sh --if-possible
	@$(MAKE) --no-print-directory test-unit test-live

test-unit: $(UNIT_TESTS) ## run the unit tests (needs no root)
	@for test in $^; do $$test || exit 1; done

test-live: all workloads ## run the tests on real JVMs; TESTS='-k name' picks some
	$(PYTHON) -B -m pytest tests/live $(TESTS)

jdks: ## fetch JDK 8 to 25 from conda-forge, with micromamba
	@tools/jdks.sh

demo: ## install what is missing, then trace a sample JVM (needs root)
	$(call prepare,demo,all workloads)
	@$(PYTHON) -B -m tools.demo

lint: ## check format and style
	$(call prepare,lint,$(BUILD)/gcbpf.skel.h)
	clang-format --dry-run --Werror $(C_FILES)
	@printf '%s\n' $(SOURCES) $(wildcard tests/unit/*.c tests/fuzz/*.c) | \
		xargs -P $$(nproc) -I{} clang-tidy --quiet {} -- $(SOURCE_FLAGS) -fno-caret-diagnostics
	shellcheck .ci/run $$(find tools deploy -name '*.sh' -o -name '*.bash')
	$(PYTHON) -m flake8 tests tools
	$(PYTHON) -m mypy --cache-dir $(BUILD)/mypy tools

format: ## reformat the C code
	clang-format -i $(C_FILES)

clean: ## remove build/
	rm -rf $(BUILD)

-include $(wildcard $(BUILD)/*.d $(BUILD)/user/*.d $(BUILD)/user/*/*.d $(BUILD)/sanitized/*/*/*.d)
