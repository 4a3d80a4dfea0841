society: shop
secret: ${ROVE_SECRET}
limits:
  grace: 2s
nodes:
  - name: a
    gossip: 127.0.0.1:7101
    admin: 127.0.0.1:7103
    labels: {Zone.Name: Zürich, rack: 007}
    links:
      - {type: tcp, listen: "127.0.0.1:7102"}
    aspects:
      - type: statistics
    agents:
      - name: Till.1
        kind: counter
        params:
          Total: 5
          Every: 5ms
          Tags: {Mixed.Case: $$5}
        requires: {rack: 007}
      - {name: worker, kind: echo, count: 2, restart: true}
  - name: b
    gossip: 0.0.0.0:7201
    advertise: b.example.org:${PORT:-7201}
    join: [10.0.0.9:7101]
    limits: {message: 1MiB}
