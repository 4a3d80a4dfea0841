#!/bin/sh
# Uses the society of this folder with curl. It reads ROVE_ADMIN and ROVE_SECRET.
set -eu
api=http://${ROVE_ADMIN:-127.0.0.1:7103}/api/v1
run=$$-$(date +%s) # keys must differ from those of other runs

# The secret goes in by standard input, since other users can see a command's arguments.
stream() {
	path=$1
	shift
	exec curl --silent --show-error --fail-with-body --no-buffer --noproxy '*' --header @- "$@" "$api/$path" <<-END
		${ROVE_SECRET:+Authorization: Bearer ${ROVE_SECRET%%,*}}
	END
}

post() (
	path=$1 body=$2
	shift 2
	stream "$path" --header 'Content-Type: application/json' --data "$body" "$@"
)

# Send. The second time is a repeat, and has no effect.
for _ in 1 2; do
	printf 'sent: '
	post send '{"to": "till", "type": "Sale", "body": {"Item": "kettle", "Count": 2}}' --header "Idempotency-Key: sale-$run"
done

# Subscribe, and publish once the subscription holds. The first event is enough here.
scratch=$(mktemp -d)
mkfifo "$scratch/events"
stream 'subscribe?pattern=receipts&timeout=2m' >"$scratch/events" &
listener=$!
trap 'kill $listener 2>/dev/null || true; rm -r "$scratch"' EXIT
while read -r line; do
	case $line in
	'event: subscribed')
		printf 'published: '
		post publish '{"topic": "sales", "type": "Sale", "body": {"Item": "kettle", "Count": 3}}'
		;;
	'data: {"topic"'*) echo "heard: ${line#data: }" && break ;;
	esac
done <"$scratch/events"

# Ask.
printf 'kettles sold: '
post ask '{"to": "till", "type": "Sold", "body": {"Item": "kettle"}}'

# Take work, and acknowledge it.
for _ in 1 2; do
	work=$(post queue-take '{"queue": "parcels", "wait": "1m", "lease": "5m"}')
	echo "took: $work"
	receipt=$(echo "$work" | sed 's/.*"receipt":"\([^"]*\)".*/\1/')
	printf 'packed: '
	post queue-ack "{\"receipt\": \"$receipt\"}"
done

# Call a flow.
printf 'price: '
post flow-call '{"endpoint": "price", "trace": "quote", "body": {"Item": "kettle", "Count": 5}}' --header "Idempotency-Key: quote-$run"
