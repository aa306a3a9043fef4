# The recipes of docs/guests.md and the tutorial, run as written with the real toolchains, and the tests of what they build.

RECIPES := $(BUILD)/recipes
LANGUAGES := $(shell sed -n '/^\#\# Recipes/,/^\#\# [^R]/s/^\#\#\# //p' docs/guests.md)
KOTLIN_SDK := $(wildcard sdk/kotlin/*.* sdk/kotlin/src/*) sdk/kotlin/tenure-kotlin
NODE_MODULES = $(PEERS)/guests/node_modules
# Debian's rustc is the one that has a WASI target, so /usr/bin comes before any rustup.
TOOLCHAIN_PATH = $(abspath sdk/kotlin):$(KOTLIN_HOME)/bin:$(NODE_MODULES)/.bin:$(PEERS)/node/bin:$(PEERS)/go/bin:$(PEERS)/pypi/bin:/usr/bin:$$PATH
TOOLCHAINS = PATH="$(TOOLCHAIN_PATH)" PYTHONPATH=$(PEERS)/pypi KOTLIN_HOME=$(KOTLIN_HOME) JAVA_HOME=$(PEERS)/jvm \
             JAVA_OPTS="-Xmx2g -XX:TieredStopAtLevel=1 -XX:+UseSerialGC" \
             WASI_WIT=$(abspath $(SHARED))/wit/0.2.10

# Rewritten only when it changes, so that an edit of the prose builds nothing.
$(RECIPES)/%.sh: docs/guests.md
	@mkdir -p $(@D)
	$(PYTHON) tests/e2e/toolchains/recipe.py $* > $@.new
	cmp -s $@.new $@ && rm $@.new || mv $@.new $@

$(RECIPES)/%/built: $(RECIPES)/%.sh
	rm -rf $(@D) && cp -r examples/guests $(@D) && ln -s $(NODE_MODULES) $(@D)
	cd $(@D) && $(TOOLCHAINS) bash -e ../$*.sh > built.log
	touch $@

$(RECIPES)/C/built: $(wildcard examples/guests/*.c)
$(RECIPES)/Go/built: $(wildcard examples/guests/*.go)
$(RECIPES)/JavaScript/built: $(wildcard examples/guests/*.js examples/guests/*.wit)
$(RECIPES)/Kotlin/built: $(wildcard examples/guests/*.kt) $(KOTLIN_SDK)
$(RECIPES)/Python/built: $(wildcard examples/guests/*.py examples/guests/*.wit)
$(RECIPES)/Rust/built: $(wildcard examples/guests/*.rs)

$(RECIPES)/workbench.wasm: tests/e2e/toolchains/Workbench.kt
$(RECIPES)/quote.wasm: bench/guests/http/Quote.kt bench/guests/kotlin/rules/Pricing.kt bench/guests/kotlin/support/JsonModel.kt
$(RECIPES)/workbench.wasm $(RECIPES)/quote.wasm: $(KOTLIN_SDK)
	@mkdir -p $(@D)
	$(TOOLCHAINS) tenure-kotlin -o $@ $(filter-out sdk/%,$^)

# The two handlers of $(SHARED)/components that are too large to be kept there.
$(RECIPES)/samples/built:
	rm -rf $(@D) && mkdir -p $(@D)/0.2/deps $(@D)/0.3/deps
	cp $(SHARED)/wit/0.2.10/* $(@D)/0.2/deps && cp examples/guests/web.wit $(@D)/0.2
	cp $(SHARED)/wit/0.3.0/* $(@D)/0.3/deps && cp tests/e2e/toolchains/web-0.3.wit $(@D)/0.3
	$(TOOLCHAINS) jco componentize $(SHARED)/components/src/http.js --wit $(@D)/0.2 -o $(@D)/http-js.wasm > $@.log
	$(TOOLCHAINS) jco componentize $(SHARED)/components/src/http-p3.js --wit $(@D)/0.3 --backend qjs \
	    -o $(@D)/http-quickjs.wasm >> $@.log
	touch $@

$(RECIPES)/tally/built: $(wildcard tests/e2e/toolchains/tally/*)
	rm -rf $(@D) && mkdir -p $(@D) && cp $^ $(@D)
	cd $(@D) && $(TOOLCHAINS) GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o go.wasm tally.go
	cd $(@D) && $(TOOLCHAINS) jco componentize tally.js --wit tally.wit -o js.wasm > built.log
	cd $(@D) && $(TOOLCHAINS) jco componentize tally.js --wit tally.wit --backend qjs -o quickjs.wasm >> built.log
	cd $(@D) && $(TOOLCHAINS) componentize-py -d tally.wit -w tally componentize tally -o python.wasm >> built.log
	touch $@

.PHONY: toolchains recipes test-toolchains
toolchains:
	@deploy/debian/install-packages.sh guests
	@bench/install-peers.sh > /dev/null
	@tests/e2e/toolchains/install-tools.sh $(PEERS)

recipes: $(LANGUAGES:%=$(RECIPES)/%/built) $(addprefix $(RECIPES)/,workbench.wasm quote.wasm samples/built tally/built)

test-toolchains: toolchains all
	@$(MAKE) $(AFTER_SET_UP) recipes
	$(TOOLCHAINS) TENURE_PEERS=$(PEERS) TENURE_SHARED=$(abspath $(SHARED)) $(PYTEST) tests/e2e/toolchains
