# The benchmarks, which bench/README.md lists.
# BENCH_FLAGS goes to the script, as in `make bench BENCH_FLAGS="heap --runs 1"`.

PEERS ?= $(or $(TENURE_PEERS),$(HOME)/.cache/tenure-peers)
BENCH := $(BUILD)/bench
BENCH_PYTHON = TENURE_BUILD=$(abspath $(BUILD)) TENURE_PEERS=$(PEERS) $(PYTHON) -B
WASI_CFLAGS := --target=wasm32-wasi -O2 -Wall -Wextra -s -mbulk-memory -msign-ext -mnontrapping-fptoint

guests_in = $(patsubst bench/guests/$(1)/%.$(2),$(BENCH)/wasm/%.wasm,$(wildcard bench/guests/$(1)/*.$(2)))
KOTLIN_SHARED := $(wildcard bench/guests/kotlin/*/*.kt)
HAS_KOTLIN := $(wildcard $(PEERS)/npm/node_modules/kotlin-compiler)
HAS_COMPONENTIZERS := $(wildcard $(PEERS)/pypi/bin/componentize-py)
# Debian's, since one from rustup that comes first on the path may lack the target.
RUSTC ?= /usr/bin/rustc
# Debian's Go is too old to have a WASI target.
GO ?= $(PEERS)/go/bin/go
GO_BUILD = GOOS=wasip1 GOARCH=wasm $(GO) build -trimpath -buildvcs=false -ldflags='-s -w'

.PHONY: bench bench-guests bench-serve bench-http bench-large bench-durable bench-collector bench-stalls bench-startup \
        bench-crossings bench-interfaces

define run_benchmark
	@deploy/debian/install-packages.sh build bench
	+@$(MAKE) $(AFTER_SET_UP) all $(2)
	@$(BENCH_PYTHON) bench/$(1) $(BENCH_FLAGS)
endef

bench:
	$(call run_benchmark,compare.py,bench-guests)

bench-serve:
	$(call run_benchmark,serve.py,bench-guests)

bench-http: toolchains
	@bench/install-wasmtime.sh
	$(call run_benchmark,web.py --shared $(SHARED),$(addprefix $(RECIPES)/,quote.wasm JavaScript/built Python/built))

bench-large: toolchains
	@bench/install-wasmtime.sh
	$(call run_benchmark,large.py $(RECIPES)/JavaScript/app.wasm $(RECIPES)/Python/handler.wasm $(BENCH)/large/atlas.wasm,\
	    $(addprefix $(RECIPES)/,JavaScript/built Python/built) $(BENCH)/large/atlas.wasm)

$(BENCH)/large/atlas.wasm: bench/guests/http/atlas.c examples/guests/web.wit
	mkdir -p $(@D)/atlas/deps && cp $(SHARED)/wit/0.2.10/* $(@D)/atlas/deps && cp $(word 2,$^) $(@D)/atlas
	clang --target=wasm32 -O2 -Wall -Wextra -s -nostdlib -Wl,--no-entry -o $(@D)/atlas/core.wasm $<
	$(TOOLCHAINS) jco embed $(@D)/atlas/core.wasm --wit $(@D)/atlas -o $(@D)/atlas/embedded.wasm
	$(TOOLCHAINS) jco new $(@D)/atlas/embedded.wasm -o $@

bench-durable:
	$(call run_benchmark,durable.py,$(BENCH)/wasm/Shop.wasm)

bench-collector:
	$(call run_benchmark,collector.py)

STALLS_FLAGS := latency --engines tenure,zgc --set gc.pause_goal=1ms --runs 5 --peers-best

bench-stalls:
	$(call run_benchmark,compare.py $(STALLS_FLAGS),bench-guests)

bench-crossings:
	$(call run_benchmark,crossings.py)

bench-interfaces:
	$(call run_benchmark,interfaces.py)

bench-startup: all $(BENCH)/large/compile.wasm
	@$(BENCH_PYTHON) bench/startup.py $(BENCH_FLAGS) $(BENCH)/large/compile.wasm -V

$(BENCH)/large/compile.wasm:
	$(GO_BUILD) -o $@ cmd/compile

bench-guests: $(call guests_in,c,c) $(call guests_in,cpp,cpp) $(call guests_in,rust,rs) \
              $(if $(HAS_KOTLIN),$(BENCH)/kotlin.stamp) \
              $(if $(shell command -v $(GO)),$(call guests_in,go,go)) \
              $(if $(HAS_COMPONENTIZERS),$(call guests_in,scripts,js) $(call guests_in,scripts,py))

$(BENCH)/wasm/imagefilter.wasm: WASI_CFLAGS += -msimd128

$(BENCH)/wasm/%.wasm: bench/guests/c/%.c
	@mkdir -p $(@D)
	clang $(WASI_CFLAGS) -o $@ $<

$(BENCH)/wasm/%.wasm: bench/guests/cpp/%.cpp
	@mkdir -p $(@D)
	clang++ $(WASI_CFLAGS) -std=c++17 -fno-exceptions -o $@ $<

$(BENCH)/wasm/%.wasm: bench/guests/rust/%.rs
	@mkdir -p $(@D)
	$(RUSTC) --edition 2021 --target wasm32-wasi -O -C strip=debuginfo -o $@ $<

$(BENCH)/wasm/%.wasm: bench/guests/durable/%.kt
	$(compile_kotlin)

$(BENCH)/wasm/%.wasm: bench/guests/go/%.go
	$(GO_BUILD) -o $@ $<

$(BENCH)/wasm/%.wasm: bench/guests/scripts/%.js
	$(TOOLCHAINS) jco componentize $< --wit $(<D)/work.wit --disable all -o $@

$(BENCH)/wasm/%.wasm: bench/guests/scripts/%.py
	cp $< $(@D)
	$(TOOLCHAINS) componentize-py -d $(<D)/work.wit -w work componentize --stub-wasi -p $(@D) $* -o $@

# One run of the compiler builds all that changed, as it is slow to start.
$(BENCH)/kotlin.stamp: $(wildcard bench/guests/kotlin/*.kt) $(KOTLIN_SHARED)
	@echo "Compiling Kotlin guests, which takes some seconds for each."
	@mkdir -p $(@D)
	bench/guests/build-kotlin.sh $(PEERS) $(BENCH) \
	    $(basename $(notdir $(filter-out $(KOTLIN_SHARED),$(if $(filter $(KOTLIN_SHARED),$?),$^,$?))))
	@touch $@

tidy/bench/guests/c/% tidy/bench/guests/http/%: CPPFLAGS += --target=wasm32-wasi -msimd128
tidy/examples/guests/%: CPPFLAGS += --target=wasm32-wasi -msimd128
