VERSION ?= $(shell go run ./cmd/slotcast --version | cut -d' ' -f2)
# The race detector needs a C compiler, which a machine with only Go may lack.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
FUZZTIME ?= 1m
PLATFORMS = linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
BUILD = CGO_ENABLED=0 go build -trimpath -buildvcs=auto

.PHONY: build run test test-external test-docker lint fuzz compare faults dist clean

build:
	$(BUILD) -o bin/slotcast ./cmd/slotcast

run: build
	bin/slotcast up

# -count=1, since the test cache cannot see the binary that e2e builds.
test:
	go test -count=1 $(RACE) ./...

# Needs Redis, Valkey, Python, Node.js and Chromium: see "Contributing" in the README.
test-external:
	cd e2e/external/clients && npm ci --no-audit --no-fund
	go test -count=1 -tags external ./e2e/external

test-docker:
	go test -count=1 -tags docker -timeout 15m -run Compose ./e2e/external

lint:
	go vet -tags external,docker ./...
	golangci-lint run

fuzz:
	@grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ target; do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s "$$(dirname "$$file")" || exit; \
	done

compare: build
	go run ./internal/compare $(ARGS)

faults: build
	go run ./internal/compare --loads $(or $(LOADS),faults) $(ARGS)

dist:
	rm -rf dist
	@set -e; version=$(VERSION); for platform in $(PLATFORMS); do \
		name=slotcast_$${version}_$$platform; echo "dist/$$name.tar.gz"; \
		GOOS=$${platform%_*} GOARCH=$${platform#*_} $(BUILD) -o dist/$$name/slotcast \
			-ldflags "-s -w -X github.com/slotcast/slotcast/internal/version.number=$$version" ./cmd/slotcast; \
		cp -R README.md CHANGELOG.md docs dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 *.tar.gz > checksums.txt

clean:
	rm -rf bin dist
