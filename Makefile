LINT_VERSION := v2.15.0
LINT := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/shardway/golangci-lint-$(LINT_VERSION)/golangci-lint

# For example: make test TEST='-run Chinook ./proxy', or make demo ARGS='--dialect mysql'
TEST ?= ./...
ARGS ?=
# Tests that take minutes, and so run in test-long.
LONG := ^Test(Dist|Smoke|Sysbench|Obstacles|LockTables|Journey|Traffic|OnlyTheMasterChanges|ServersAreFull|TLS|RandomQueries|AwkwardSchema|MaterializedViewsAreNotStale.*|WorksRunOnAPlainDatabase|ReshardIsKilled.*|SplitMerge.*|WayBack.*|LoadsAreMeasured|.*AreTimedOnlyIf.*)$$

.PHONY: build dist servers peers clients test test-long test-newer test-all lint demo bench fuzz fuzz-input tpch faults faults-mutants faults-replicate faults-switch soak

build:
	go build -o bin/shardway ./cmd/shardway

dist:
	@scripts/dist

servers:
	@scripts/install-servers

peers:
	@scripts/install-servers --bench

clients:
	@scripts/install-clients

test: servers peers clients
	go run ./internal/testdb/withservers go test -p 3 -timeout 20m -skip '$(LONG)' $(TEST)

test-long: servers peers
	go run ./internal/testdb/withservers go test -timeout 40m -run '$(LONG)' $(TEST)

# PostgreSQL 18 and MySQL 8.4. Go's cache cannot tell which programs a test found.
test-newer: peers clients
	programs=$$(scripts/install-servers --newer) && SHARDWAY_PROGRAMS=$$programs SHARDWAY_TEST_POSTGRES= SHARDWAY_TEST_MYSQL= \
		go run ./internal/testdb/withservers go test -count 1 -p 3 -timeout 1h -skip '^TestDist$$' $(TEST)

test-all:
	$(MAKE) test test-long
	$(MAKE) test-newer

lint:
	@test -x "$(LINT)" || GOBIN="$$(dirname "$(LINT)")" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	"$(LINT)" run ./...
	go vet ./...

demo: servers build
	bin/shardway demo $(ARGS)

bench: servers peers clients build
	go run ./bench --shardway bin/shardway $(ARGS)

# For example: make fuzz ARGS='-seed 5000 -statements 10000'
fuzz: servers
	go run ./internal/testdb/withservers go test ./internal/acceptance -run TestGenerated -count 1 -timeout 0 -v -statements 100000 -scripts 15 $(ARGS)

# For example: make fuzz-input FUZZTIME=10m
FUZZTIME ?= 1m
fuzz-input: servers
	go test ./router -run '^$$' -fuzz FuzzStatement -fuzztime $(FUZZTIME) -parallel 1
	for target in FuzzRows FuzzPostgresSocket FuzzMySQLSocket; do \
		go run ./internal/testdb/withservers go test ./internal/acceptance -run '^$$' -fuzz $$target -fuzztime $(FUZZTIME) -fuzzminimizetime 5s -parallel 1 || exit; \
	done

# For example: make tpch ARGS='-scale 0.01 -run TestTPCH/mysql'
tpch: servers
	go run ./internal/testdb/withservers go test ./internal/acceptance -run TestTPCH -count 1 -timeout 0 -v -scale 0.1 $(ARGS)

# For example: make faults ARGS='-seed 7 -kills 300'
faults: servers
	go test ./internal/faults -run TestFaults -count 1 -v -timeout 0 -transfers 10000 -kills 100 -stall 7s $(ARGS)

# For example: make faults-switch ARGS='-seed 7 -run Journey', or ARGS='-run Traffic -rows 2000000'
faults-switch: servers
	go run ./internal/testdb/withservers go test ./internal/faults/switching -run 'Journey|Traffic' -count 1 -v -timeout 0 -every-step -figures $(ARGS)

faults-mutants: servers
	go test ./internal/faults -run TestMutants -count 1 -v -mutants

# For example: make faults-replicate ARGS='-seed 7 -rounds 50'
faults-replicate: servers
	go test ./internal/replicate -run 'TestChaos|TestWholeTransactions' -count 1 -v -timeout 0 -rounds 20 $(ARGS)

# For example: make soak ARGS='-soak 2h -rate 200'
soak: servers
	go test ./internal/faults -run TestSoak -count 1 -v -timeout 0 -soak 20m $(ARGS)
