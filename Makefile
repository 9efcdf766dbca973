# Where .ci/install puts the programs that do not come from the system's packages.
TOOLS := $(CURDIR)/target/tools

# The lab and its faults are also tested on these, besides the server on PATH.
OTHER_SERVERS := "$(TOOLS)/redis/bin/redis-server" "$(TOOLS)/valkey/bin/valkey-server"

.PHONY: demo demo-service unit test test-all bench fidelity server

# Replays a flash sale under five mitigations, and draws the report.
demo: server
	cargo run --release --locked -- run flash-sale

# Puts a small real service through a sale, without its cache and with it.
demo-service: server
	.ci/install shop
	cargo run --release --locked -- run examples/shop/sale.yaml --only before,after \
		--service before='L1_TTL=0 "$(TOOLS)/python/bin/python" examples/shop/shop.py' \
		--service after='L1_TTL=1 "$(TOOLS)/python/bin/python" examples/shop/shop.py'

# Needs no server.
unit:
	cargo test --locked --lib

# Needs only redis-server. Most of these tests wait on a clock, so several share a core. Those that
# saturate the CPU would delay them, and run afterwards.
test: server unit
	cargo test --locked --test it -- --test-threads 6 --skip ::alone::
	cargo test --locked --test it -- --test-threads 1 ::alone::

# The tests that need more, and all that they need. Debian keeps servers in /usr/sbin.
test-all:
	.ci/install
	PATH="$$PATH:/usr/sbin" cargo test --locked --test full -- --skip built_ins:: --skip shop::
	cargo test --locked --test full --release -- --test-threads 1 built_ins:: shop::
	for server in $(OTHER_SERVERS); do \
		"$$server" --version && \
		HOTSHARD_TEST_SERVER="$$server" cargo test --locked --test it -- --test-threads 4 lab:: faults:: topologies:: || exit; \
	done
	tests/ship/package.sh
	tests/ship/docker.sh
	tests/ship/kubernetes.sh

bench: server
	cargo bench --locked

# Plays the same incidents with the modelled apps and with real client libraries.
fidelity: server
	.ci/install clients
	cargo bench --locked --bench fidelity

server:
	@.ci/install server
