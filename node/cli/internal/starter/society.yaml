society: starter
nodes:
  - name: a
    agents:
      - {name: traveller, kind: traveller, params: {Stay: 2s}}
  - name: b
  - name: c
