# Where .ci/install puts the programs that do not come from the system's packages.
TOOLS := $(CURDIR)/target/tools

# The lab and its faults are also tested on these, besides the server on PATH.
OTHER_SERVERS := "$(TOOLS)/redis/bin/redis-server" "$(TOOLS)/valkey/bin/valkey-server"

.PHONY: demo test test-all bench server

# Replays a flash sale under five mitigations, and draws the report.
demo: server
	cargo run --release --locked -- run flash-sale

# Needs only redis-server.
test: server
	cargo test --locked

# The tests that need more, and all that they need. Debian keeps servers in /usr/sbin.
test-all:
	.ci/install
	PATH="$$PATH:/usr/sbin" cargo test --locked --test full
	for server in $(OTHER_SERVERS); do \
		"$$server" --version && \
		HOTSHARD_TEST_SERVER="$$server" cargo test --locked --test it -- lab:: faults:: || exit; \
	done
	tests/ship/package.sh
	tests/ship/docker.sh
	tests/ship/kubernetes.sh

bench: server
	cargo bench --locked

server:
	@.ci/install server
