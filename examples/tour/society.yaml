# One agent tours three nodes while each of them streams numbered messages to it.
# At the end it compares what the senders say they sent with what arrived.
#
#   go run ./cmd/node up examples/tour/society.yaml --for 10s
society: tour
nodes:
  - name: a
    agents:
      - name: tourist
        kind: tourist
        params: {Senders: [sender-a, sender-b, sender-c], Stay: 230ms}
      - {name: sender-a, kind: streamer, params: &stream {To: tourist, Rate: 20000}}
  - name: b
    agents:
      - {name: sender-b, kind: streamer, params: *stream}
  - name: c
    agents:
      - {name: sender-c, kind: streamer, params: *stream}
