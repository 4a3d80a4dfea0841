society: shop
nodes:
  - name: a
    admin: 127.0.0.1:7103
    agents: [{name: till, kind: till}]
    queues: [{name: parcels, attempts: 3}]
