society: shop
nodes:
  - name: a
    agents:
      - {name: counter, kind: counter, params: {Total: 5}}
  - name: b
