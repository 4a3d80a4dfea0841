# /etc/rove/society.yaml, the same on every machine.
society: shop
limits: {drain: 1m}
nodes:
  - name: a
    gossip: 0.0.0.0:7101
    advertise: a.example.org:7101
    admin: 127.0.0.1:7103
    links: [{type: tls, listen: "0.0.0.0:7102", advertise: "a.example.org:7102"}]
    agents:
      - {name: greeter, kind: echo}
  - name: b
    gossip: 0.0.0.0:7101
    advertise: b.example.org:7101
    admin: 127.0.0.1:7103
    links: [{type: tls, listen: "0.0.0.0:7102", advertise: "b.example.org:7102"}]
  - name: c
    gossip: 0.0.0.0:7101
    advertise: c.example.org:7101
    admin: 127.0.0.1:7103
    links: [{type: tls, listen: "0.0.0.0:7102", advertise: "c.example.org:7102"}]
