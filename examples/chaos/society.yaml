society: chaos
nodes:
  - name: a
    agents:
      - {name: sender-a, kind: sender, params: &all {To: [receiver-a, receiver-b, receiver-c]}}
      - {name: receiver-a, kind: receiver}
  - name: b
    agents:
      - {name: sender-b, kind: sender, params: *all}
      - {name: receiver-b, kind: receiver}
  - name: c
    agents:
      - {name: sender-c, kind: sender, params: *all}
      - {name: receiver-c, kind: receiver}
