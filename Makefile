# `make help` lists the targets.

VERSION := 0.2.0
PREFIX ?= /usr/local
UNIT_DIR ?= $(PREFIX)/lib/systemd/system
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config
# Debian's Python packages serve its own interpreter, whichever comes first on PATH.
PYTHON ?= /usr/bin/python3

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-6s %s\n' $(1) $(2))

ARCH ?= $(if $(findstring aarch64,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)),arm64,x86)
LIBRARIES := libbpf libelf zlib yajl libevent_core libevent_extra
# libiberty, for its demangler, has no pkg-config file.
libraries = $$($(PKG_CONFIG) $(1) --libs $(LIBRARIES) $(2)) -liberty
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wcast-qual -Wmissing-prototypes -Wstrict-prototypes -Wpointer-arith -Wnull-dereference \
	-Wswitch-enum
HARDENING := -fPIE -fstack-protector-strong -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 \
	$(if $(filter x86,$(ARCH)),-fstack-clash-protection -fcf-protection,-mbranch-protection=standard)
CFLAGS ?= -O2 -g
WERROR ?= -Werror
SOURCE_FLAGS := -std=gnu17 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -Iuser -Ibpf -isystem $(BUILD)
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(WERROR) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK_FLAGS := $(LDFLAGS) -pthread -Wl,-z,relro,-z,now,--as-needed
BPF_FLAGS := -target bpf -mcpu=v2 -O2 -g -D__TARGET_ARCH_$(ARCH) -Ivmlinux \
	-idirafter /usr/include/$(shell uname -m)-linux-gnu -fdebug-prefix-map=$(CURDIR)=.

SOURCES := $(wildcard user/*.c user/*/*.c user/*/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
PAGE := $(wildcard user/format/html/page/*)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: $(shell sed -n 's/^\([a-z0-9-]*\):.*/\1/p' Makefile tests/tests.mk)

all: $(BUILD)/gcbpf ## build build/gcbpf

help: ## list the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile tests/tests.mk | expand -t 14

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

SKELETON_USERS := user/kernel/kernel.o user/kernel/open_pauses.o
$(addprefix $(BUILD)/,$(SKELETON_USERS)): $(BUILD)/gcbpf.skel.h

$(BUILD)/user/format/html/assets.o: $(PAGE)
$(OBJECTS): Makefile # for VERSION

$(BUILD)/%.o: %.c | needs-build
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(COMPILE) $(HARDENING) -c $< -o $@

$(BUILD)/gcbpf: $(OBJECTS)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -pie $(LINK_FLAGS) $^ $(call libraries) -o $@

# yajl's archive has a name of its own. The linker warns of NSS, which this binary never loads.
$(BUILD)/gcbpf-static: $(OBJECTS)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -static -s $(LINK_FLAGS) $^ \
		$(call libraries,--static,| sed s/-lyajl/-lyajl_s/) -o $@

static: $(BUILD)/gcbpf-static ## build build/gcbpf-static, one file for any host

static-arm64: ## cross-build build/arm64/gcbpf-static (needs root, to fetch libraries)
	@tools/packages.sh install cross
	@root=$$($(PYTHON) -B -m tools.guest.sysroot) && \
		$(MAKE) --no-print-directory -j$$(nproc) BUILD=$(BUILD)/arm64 LDFLAGS=-fuse-ld=lld \
		CC="$(CLANG) --target=aarch64-linux-gnu --sysroot=$$root" \
		PKG_CONFIG="env PKG_CONFIG_LIBDIR=$$root/usr/lib/aarch64-linux-gnu/pkgconfig \
			PKG_CONFIG_SYSROOT_DIR=$$root pkg-config" static

ROOT = $(DESTDIR)$(PREFIX)
UNIT = $(DESTDIR)$(UNIT_DIR)/gcbpf.service

install: all ## install under PREFIX (and DESTDIR)
	install -D $(BUILD)/gcbpf "$(ROOT)/bin/gcbpf"
	install -Dm644 packaging/gcbpf.1 "$(ROOT)/share/man/man1/gcbpf.1"
	install -Dm644 packaging/completion.bash "$(ROOT)/share/bash-completion/completions/gcbpf"
	install -Dm644 -t "$(ROOT)/share/doc/gcbpf" README.md LICENSE
	install -Dm644 -t "$(ROOT)/share/doc/gcbpf/docs" docs/*
	install -Dm644 -t "$(ROOT)/share/doc/gcbpf/deploy" deploy/*
	install -Dm644 deploy/gcbpf.service "$(UNIT)"
	sed -i 's|=/usr/bin/|=$(PREFIX)/bin/|' "$(UNIT)"

uninstall: ## remove what install has put there
	rm -f "$(ROOT)/bin/gcbpf" "$(ROOT)/share/man/man1/gcbpf.1" "$(UNIT)" \
		"$(ROOT)/share/bash-completion/completions/gcbpf"
	rm -rf "$(ROOT)/share/doc/gcbpf"

deb: all ## build build/gcbpf_VERSION_ARCH.deb
	@tools/packages.sh check deb
	$(Q)rm -rf $(BUILD)/deb
	$(Q)$(MAKE) -s install DESTDIR=$(BUILD)/deb PREFIX=/usr UNIT_DIR=/lib/systemd/system
	$(Q)packaging/deb.sh $(BUILD)/deb $(VERSION) $(BUILD)

include tests/tests.mk

clean: ## remove build/
	rm -rf $(BUILD)

-include $(wildcard $(BUILD)/*.d) $(shell find $(wildcard $(BUILD)/user $(BUILD)/tests $(INSTRUMENTED)) /dev/null -name '*.d')
