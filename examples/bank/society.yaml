society: bank
nodes:
  - name: a
    agents:
      - {name: teller-a, kind: teller, durable: true, params: &teller {Accounts: 9}}
      - {name: account-0, kind: account, durable: true, params: &account {Balance: 100000}}
      - {name: account-1, kind: account, durable: true, params: *account}
      - {name: account-2, kind: account, durable: true, params: *account}
  - name: b
    agents:
      - {name: teller-b, kind: teller, durable: true, params: *teller}
      - {name: account-3, kind: account, durable: true, params: *account}
      - {name: account-4, kind: account, durable: true, params: *account}
      - {name: account-5, kind: account, durable: true, params: *account}
  - name: c
    agents:
      - {name: teller-c, kind: teller, durable: true, params: *teller}
      - {name: account-6, kind: account, durable: true, params: *account}
      - {name: account-7, kind: account, durable: true, params: *account}
      - {name: account-8, kind: account, durable: true, params: *account}
