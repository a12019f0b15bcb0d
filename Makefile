# Any Go since 1.21 fetches this toolchain by itself. gVisor's confinement needs a build without cgo.
export GOTOOLCHAIN := go1.27.3
export CGO_ENABLED := 0

GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := .cache/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
ACTIONLINT_VERSION := v1.7.12
ACTIONLINT := .cache/actionlint-$(ACTIONLINT_VERSION)/actionlint
RUFF_VERSION := 0.17.5
RUFF := .cache/ruff-$(RUFF_VERSION)/bin/ruff
UV_VERSION := 0.13.15
# mypy, pytest and the frameworks, as sdk/python/requirements-dev.txt pins them.
PYTHON_ENV := .cache/python
MYPY := $(PYTHON_ENV)/bin/mypy --strict --cache-dir .cache/mypy

RELEASE = $(shell git describe --tags --always --dirty 2>/dev/null || echo unreleased)
FUZZTIME ?= 10s
PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/arm64 darwin/amd64 windows/amd64
DIST_FLAGS ?= -trimpath

# Lists the packages for which $(1) holds. The race detector needs cgo, so gVisor's importers go without,
# and so do those that boot microVMs, whose init is the test binary itself.
each_package = go list -f '{{$$static := false}}{{range .Deps}}{{if eq . "gvisor.dev/gvisor/pkg/sync" "belljar/internal/sandbox/microvm/stack"}}{{$$static = true}}{{end}}{{end}}{{if $(1)}}{{.ImportPath}}{{end}}' ./... | grep -v '/e2e$$'

# Starts a recipe's line, to give the rest of it QEMU and a kernel.
ifeq ($(shell uname -sm),Linux x86_64)
with_microvms = .ci/need qemu fsck.erofs python3 && BELLJAR_KERNEL=$$(.ci/kernel) && export BELLJAR_KERNEL &&
endif

# Likewise, for Postgres and an S3 server.
with_stores = .ci/need postgres && .ci/seaweedfs >/dev/null &&

.PHONY: build install dist test-dist record-surface try test unit e2e test-cluster real soak bin/e2e.test lint lint-python lint-action python-env fuzz bench clean

# Without -trimpath, so that the tests share this build's cache.
build:
	go build -ldflags '-X belljar/internal/cli.release=$(RELEASE)' -o bin/belljar ./cmd/belljar

install: build
	packaging/lay-out bin/belljar bin/belljar '$(DESTDIR)$(PREFIX)'

# As in `make dist PLATFORMS=linux/arm64`.
dist:
	packaging/build '$(RELEASE)' '$(DIST_FLAGS)' $(PLATFORMS)

# This machine's packages, from the build cache of `make build`, used as an ordinary user would.
test-dist: build
	$(MAKE) dist PLATFORMS=$$(go env GOHOSTOS)/$$(go env GOHOSTARCH) DIST_FLAGS=
	packaging/test '$(RELEASE)'

# Adds what is new in the public surface to its baselines. It never drops a line.
record-surface:
	BELLJAR_RECORD_SURFACE=1 go test -count=1 -run '^TestSurface' ./internal/cli ./internal/server/... ./internal/surface

try: build
	bin/belljar vet npm:@modelcontextprotocol/server-filesystem

test: unit e2e

unit:
	$(with_stores) $(with_microvms) go test $$($(call each_package,$$static))
	if command -v "$$(go env CC)" >/dev/null; then race='-race'; export CGO_ENABLED=1; fi; \
		$(with_stores) $(with_microvms) go test $$race $$($(call each_package,not $$static))

# As in `make e2e ARGS='-run Canaries -v'`. Several tests mostly wait, so four run at once.
e2e: build
	.ci/need git curl python3 pip chromium bash-completion zsh fish
	$(with_microvms) BELLJAR_E2E_BINARY='$(CURDIR)/bin/belljar' go test ./e2e -count=1 -timeout=30m -parallel=4 $(ARGS)

# Three nodes, Postgres and an S3 server for each test, in namespaces of the tests' own. ARGS is as for e2e.
test-cluster: build python-env
	$(with_stores) BELLJAR_E2E_BINARY='$(CURDIR)/bin/belljar' go test ./e2e -tags cluster -count=1 -timeout=20m -parallel=3 -run '^TestCluster' $(ARGS)

# Published clients and servers, which come from the package registries.
real: build
	BELLJAR_E2E_BINARY='$(CURDIR)/bin/belljar' go test ./e2e -tags registry -count=1 -timeout=20m -run '^TestReal' $(ARGS)

# A server under a steady mix of work, which fails if anything grows. SOAK=2m makes it shorter than 20 minutes.
soak: build
	SOAK='$(SOAK)' BELLJAR_E2E_BINARY='$(CURDIR)/bin/belljar' go test ./e2e -tags soak -count=1 -timeout=0 -v -run '^TestSoak' $(ARGS)

bin/e2e.test:
	go test -c -o $@ ./e2e

lint: $(GOLANGCI_LINT) lint-python lint-action
	$(GOLANGCI_LINT) run ./...

lint-python: $(RUFF) python-env
	$(RUFF) check --no-cache .
	$(RUFF) format --no-cache --check .
	python3 sdk/python/generate.py --check
	$(MYPY) $$(git ls-files -co --exclude-standard '*.py' ':!*/testdata/*' ':!*/tests/*')

# actionlint holds a workflow to an action's inputs and outputs only if both are in one repository.
lint-action: $(ACTIONLINT)
	rm -rf .cache/workflow && mkdir -p .cache/workflow/.git .cache/workflow/.github/workflows
	cp -R integrations/github-action .cache/workflow/action
	sed 's|OWNER/belljar/.*@COMMIT|./action|' integrations/github-action/example.yml >.cache/workflow/.github/workflows/example.yml
	cd .cache/workflow && '$(CURDIR)/$(ACTIONLINT)'

python-env: $(PYTHON_ENV)/ready

# uv installs these in seconds. It reads none of pip's settings, so it is told of pip's index.
$(PYTHON_ENV)/ready: sdk/python/requirements-dev.txt
	.ci/need python3 pip
	python3 -m venv --clear --without-pip $(@D)
	python3 -m pip install --quiet --disable-pip-version-check --root-user-action=ignore --target $(@D)/uv uv==$(UV_VERSION)
	index=$${PIP_INDEX_URL:-$$(python3 -m pip config get global.index-url 2>/dev/null)}; \
		$(@D)/uv/bin/uv pip install --quiet --system-certs --python $(@D) $${index:+--default-index "$$index"} -r $<
	touch $@

$(GOLANGCI_LINT):
	GOBIN='$(CURDIR)/$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(ACTIONLINT):
	GOBIN='$(CURDIR)/$(@D)' go install github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION)

$(RUFF):
	.ci/need python3 pip
	python3 -m pip install --quiet --disable-pip-version-check --root-user-action=ignore --target .cache/ruff-$(RUFF_VERSION) ruff==$(RUFF_VERSION)

# Go fuzzes one target at a time.
fuzz:
	@git grep --untracked -o '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go' | while IFS=: read -r file func; do \
		echo "$${func#func } in $${file%/*}"; \
		go test "./$${file%/*}" -run '^$$' -fuzz "^$${func#func }\$$" -fuzztime $(FUZZTIME) || exit; \
	done

bench: build
	$(with_stores) $(with_microvms) go run ./bench

clean:
	rm -rf bin dist .cache
