# Both nodes have both links. The cheaper carries the pings, and tcp stands by.
society: sockets
nodes:
  - name: a
    links: &links
      - {type: unix}
      - {type: tcp}
    agents:
      - {name: pinger, kind: ping, params: {Targets: [far], Delay: 10ms}}
  - name: b
    links: *links
    agents:
      - {name: far, kind: echo}
