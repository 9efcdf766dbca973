# Somebody deletes a key with millions of members. DEL frees them on Redis's one thread, while every
# other request waits; UNLINK frees them in the background.
name: big-delete
description: DEL on a big key stalls the server; UNLINK does not.

keys: {pattern: session:$id, count: 10000}

phases:
  - {name: steady, duration: 4s, rate: 3000}

faults:
  - {at: 1s, delete_big_key: {node: shard-1, elements: 3000000, with: del}}

mitigations:
  - {name: del}
  - {name: unlink, set: {faults.0.delete_big_key.with: unlink}}

slo: {success: 99.9%, p99: 50ms}
