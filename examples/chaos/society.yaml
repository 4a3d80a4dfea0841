society: chaos
nodes:
  - name: a
    queues:
      - {name: jobs-in-memory, attempts: 1000, backoff: 10ms, max_backoff: 100ms}
    agents:
      - name: sender-a
        kind: sender
        params:
          To: &all [receiver-a, receiver-b, receiver-c, durable-receiver-a, durable-receiver-b, durable-receiver-c]
      - {name: receiver-a, kind: receiver}
      - {name: durable-sender-a, kind: sender, durable: true, params: {To: *all, Diary: &kept {Durable: true}}}
      - {name: durable-receiver-a, kind: receiver, durable: true, params: {Diary: *kept}}
  - name: b
    queues:
      - {name: jobs-on-disk, durable: true, attempts: 1000, backoff: 10ms, max_backoff: 100ms}
    agents:
      - {name: sender-b, kind: sender, params: {To: *all}}
      - {name: receiver-b, kind: receiver}
      - {name: durable-sender-b, kind: sender, durable: true, params: {To: *all, Diary: *kept}}
      - {name: durable-receiver-b, kind: receiver, durable: true, params: {Diary: *kept}}
  - name: c
    agents:
      - {name: sender-c, kind: sender, params: {To: *all}}
      - {name: receiver-c, kind: receiver}
      - {name: durable-sender-c, kind: sender, durable: true, params: {To: *all, Diary: *kept}}
      - {name: durable-receiver-c, kind: receiver, durable: true, params: {Diary: *kept}}
