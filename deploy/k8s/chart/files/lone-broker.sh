#!/bin/sh
# Starts a Kafka broker that has no peers. Usage: lone-broker.sh PROPERTIES java OPTION...
set -eu
properties=$1
shift

"$@" kafka.tools.StorageTool format --standalone --ignore-formatted --cluster-id aG9zdHdpc2UtYnJva2VyAA --config "$properties"

# The controller first runs alone, until it has noted that the broker is gone. Otherwise the broker starts as the
# leader that it was, is then deposed, and drops the ends of transactions in between: see docs/kafka.md.
listener=$(grep '^listeners=' "$properties" | grep -o 'CONTROLLER://[^,]*')
log=$(mktemp)
"$@" -Dlog4j2.level=INFO -Dorg.slf4j.simpleLogger.defaultLogLevel=info kafka.Kafka "$properties" \
  --override process.roles=controller --override broker.session.timeout.ms=1000 \
  --override "listeners=$listener" --override "advertised.listeners=$listener" >"$log" 2>&1 &
controller=$!
trap 'kill "$controller"; exit 1' INT TERM

seconds_active=0 # a new disk has no broker to fence
until grep -q 'Fencing broker' "$log" || [ "$seconds_active" -ge 8 ]; do
  kill -0 "$controller" 2>/dev/null || { cat "$log" >&2; exit 1; }
  if grep -q 'Performing controller activation' "$log"; then seconds_active=$((seconds_active + 1)); fi
  sleep 1
done
sleep 1 # for the record to reach the disk
kill "$controller"
wait "$controller" || true
rm "$log"

exec "$@" kafka.Kafka "$properties"
