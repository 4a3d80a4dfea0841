society: town
nodes:
  - name: a
    aspects:
      - {type: quota, sends: 4, per: 1h}
    agents:
      - {name: crier, kind: crier, params: {To: crowd}}
  - name: b
    aspects:
      - {type: quota, sends: 4, per: 1h}
    agents:
      - {name: crowd, kind: listener}
