# Tests, measurements and linters. The Makefile includes this.

INSTRUMENTED := $(BUILD)/sanitized $(BUILD)/threaded
INSTRUMENTED_BINARIES := $(INSTRUMENTED:%=%/gcbpf)
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# All that runs without BPF, which the unit tests and the fuzzers link.
PORTABLE := $(filter-out user/main.c user/cli/% user/kernel/%,$(SOURCES))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
WORKLOADS := $(BUILD)/workloads/.built $(patsubst tests/%.c,$(BUILD)/%.so,$(wildcard tests/workloads/*.c))
C_FILES := $(wildcard bpf/* vmlinux/*.h user/*.c user/*/*.[ch] user/*/*/*.[ch] tests/*/*.[ch] tools/*/*.c)
JAVA_HOME ?= $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))
FUZZ_SECONDS ?= 60
# How far clang-tidy follows the paths of one function. This is its default; CI has time for less.
ANALYZER_STEPS ?= 225000
BLACK_FLAGS := -q --line-length 100 --skip-magic-trailing-comma
TOOL = @$(PYTHON) -B -m

$(INSTRUMENTED:%=%/user/format/html/assets.o): $(PAGE)
$(foreach object,$(SKELETON_USERS),$(INSTRUMENTED:%=%/$(object))): $(BUILD)/gcbpf.skel.h

$(BUILD)/sanitized/%.o: override CC = $(CLANG)
$(BUILD)/sanitized/%.o: %.c | needs-build
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(COMPILE) $(SANITIZE) -fsanitize=fuzzer-no-link -c $< -o $@

$(BUILD)/threaded/%.o: override CC = $(CLANG)
$(BUILD)/threaded/%.o: %.c | needs-build
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(COMPILE) -O1 -fsanitize=thread -c $< -o $@

$(BUILD)/threaded/gcbpf: SANITIZE := -fsanitize=thread
$(INSTRUMENTED_BINARIES): %/gcbpf: $(addprefix %/,$(SOURCES:.c=.o))
	$(call say,LINK,$@)
	$(Q)$(CLANG) $(SANITIZE) $^ $(call libraries) -o $@

$(BUILD)/gcbpf-capturing: $(OBJECTS) $(BUILD)/tests/captured/capturing.o
	$(Q)$(CC) $(LINK_FLAGS) -Wl,--wrap=gather,--wrap=assembly_new $^ \
		$(call libraries) -o $@

$(BUILD)/sanitized/portable.a: $(patsubst %.c,$(BUILD)/sanitized/%.o,$(PORTABLE) tests/captured/playback.c)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(FUZZERS): DRIVER := -fsanitize=fuzzer
$(UNIT_TESTS): DRIVER := -lcmocka
$(UNIT_TESTS) $(FUZZERS): $(BUILD)/%: $(BUILD)/sanitized/%.o $(BUILD)/sanitized/portable.a
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(SANITIZE) $^ $(DRIVER) $(call libraries) -o $@

$(BUILD)/workloads/.built: $(wildcard tests/workloads/*.java)
	$(call say,JAVAC,$(@D))
	$(Q)javac --release 8 -encoding UTF-8 -Xlint:all,-options -Werror -d $(@D) $^ && touch $@

$(BUILD)/workloads/%.so: tests/workloads/%.c
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -O2 -Wall -Wextra $(WERROR) -shared -fPIC -isystem $(JAVA_HOME)/include \
		-isystem $(JAVA_HOME)/include/linux $< -o $@

# SharedArena needs a later javac, so it is run from its source.
$(BUILD)/incidents/.built: $(filter-out %/SharedArena.java,$(wildcard tests/incidents/*.java))
	$(call say,JAVAC,$(@D))
	$(Q)javac --release 8 -Xlint:all,-options -Werror -d $(@D) $^ && touch $@

workloads: $(WORKLOADS) $(BUILD)/incidents/.built

# Targets that install packages build in a second make, which sees what was installed.
prepare = @tools/packages.sh install $(1) && $(MAKE) -s --no-print-directory -j$$(nproc) $(2)

demo: ## install what is missing, then trace a sample JVM (needs root)
	$(call prepare,demo,all workloads)
	$(TOOL) tools.demo

test: ## install what is missing, then run all but the slow tests (needs root)
	$(call prepare,test,all static workloads $(UNIT_TESTS) $(FUZZERS) $(INSTRUMENTED_BINARIES))
	$(TOOL) tools.fetch_jdks --for-tests
	@# All that needs no quiet machine runs in two lanes. The guest goes first for the CPU, since
	@# it would feel a wait that nothing inside it can see.
	@(nice -n -5 $(MAKE) --no-print-directory test-guest; guest=$$?; \
		$(MAKE) --no-print-directory FUZZ_SECONDS=3 FUZZ_SEED=1 test-unit fuzz test-replay && \
		exit $$guest) & \
		$(MAKE) --no-print-directory test-live TESTS='-m "beside_guest and not slow"'; \
		status=$$?; wait $$! && exit $$status
	@$(MAKE) --no-print-directory test-live TESTS='-m "not beside_guest and not slow"'

test-unit: $(UNIT_TESTS) ## run the unit tests (needs no root)
	@for test in $^; do $$test || exit 1; done

test-replay: all ## test gcbpf report (needs no root); TESTS='-k name' picks some
	$(TOOL) pytest tests/replay $(TESTS)

test-live: all workloads $(INSTRUMENTED_BINARIES) ## run the tests on real JVMs; TESTS='-k name' picks some
	$(TOOL) pytest tests/live $(TESTS)

test-guest: static workloads ## run the checks that need Linux 6.1 in QEMU
	$(TOOL) pytest tests/guest

test-kernels: ## trace a JVM in QEMU: Linux 5.10 to sid's, arm64, NUMA, many CPUs; GUESTS picks some
	$(call prepare,kernels,static workloads static-arm64)
	$(TOOL) tools.guest $(GUESTS)

test-image: ## run the image under Docker and Podman in QEMU, as the DaemonSet would; GUESTS picks some
	$(call prepare,deployment,workloads)
	$(TOOL) tools.deployment image $(GUESTS)

test-service: ## run the Debian package's unit under systemd in QEMU; GUESTS picks some
	$(call prepare,deployment,workloads deb)
	$(TOOL) tools.deployment service $(GUESTS)

test-cluster: ## apply the DaemonSet to a Kubernetes in QEMU, with micromamba; GUESTS picks some
	$(call prepare,deployment,workloads)
	$(TOOL) tools.deployment cluster $(GUESTS)

fuzz: ## fuzz each parser for FUZZ_SECONDS
	$(call prepare,fuzz,workloads $(FUZZERS))
	$(TOOL) tools.fuzz $(FUZZ_SECONDS) $(FUZZ_SEED)

jdks: ## fetch JDK 8 to 25 from conda-forge, with micromamba, and 26 to 28 from Debian sid
	@tools/packages.sh install jdks
	$(TOOL) tools.fetch_jdks

captures: ## capture the pauses in tests/captured anew, after a change to the events (needs root)
	$(call prepare,test,workloads $(BUILD)/gcbpf-capturing)
	$(TOOL) tools.fetch_jdks --for-tests
	$(TOOL) tools.captures

accuracy: ## measure verdicts against injected faults, and lengths against the log
	$(call prepare,test,all static workloads)
	$(TOOL) tools.accuracy $(PARTS)

incidents: ## run each incident on each JDK and collector, and follow the advice; CASES picks some
	$(call prepare,test,all static workloads)
	$(TOOL) tools.fetch_jdks --for-tests
	$(TOOL) tools.incidents $(CASES)

matrix: all workloads ## print what gcbpf reports on each JDK here
	$(TOOL) tools.matrix

churn: all workloads ## check that serve keeps nothing of 500 short-lived JVMs
	$(TOOL) tools.soak 500 0

soak: all workloads ## the same for 30 minutes
	$(TOOL) tools.soak 500 30

bench: ## measure the cost beside the peers; PARTS picks some
	$(call prepare,bench,all workloads $(BUILD)/empty.bpf.o)
	$(TOOL) tools.bench $(PARTS)

$(BUILD)/empty.bpf.o: tools/bench/empty.bpf.c
	$(Q)$(CLANG) $(BPF_FLAGS) -Wall -Wextra $(WERROR) -c $< -o $@

lint: ## check format and style
	$(call prepare,lint,lint-c lint-scripts lint-page)

lint-c: $(BUILD)/gcbpf.skel.h
	$(Q)clang-format --dry-run --Werror $(C_FILES)
	@printf '%s\n' $(SOURCES) $(wildcard tests/unit/*.c tests/fuzz/*.c tests/captured/*.c) | \
		xargs -P $$(nproc) -I{} clang-tidy --quiet {} -- $(SOURCE_FLAGS) -fno-caret-diagnostics \
		--no-system-header-prefix=bpf/ -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_STEPS)

lint-scripts:
	shellcheck .ci/run $$(find tools packaging -name '*.sh' -o -name '*.bash')
	$(TOOL) black $(BLACK_FLAGS) --check tests tools
	$(TOOL) flake8 tests tools
	$(TOOL) mypy --cache-dir $(BUILD)/mypy tools

# Only Debian's own Node.js knows where Debian's packages are.
lint-page:
	NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint --format unix user/format/html/page

format: ## reformat the code
	$(Q)clang-format -i $(C_FILES)
	$(TOOL) black $(BLACK_FLAGS) tests tools
