#!/usr/bin/env python3
"""Uses the society of this folder with Python's standard library. It reads ROVE_ADMIN and ROVE_SECRET."""

import json
import os
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid

API = "http://%s/api/v1/" % (os.environ.get("ROVE_ADMIN") or "127.0.0.1:7103")
SECRET = os.environ.get("ROVE_SECRET", "").split(",")[0]
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # no proxy is to see the secret


class RoveError(Exception):
    """A failure that the node has answered with."""

    def __init__(self, status, failure):
        super().__init__("%d %s: %s" % (status, failure["class"], failure["error"]))
        self.status, self.kind = status, failure["class"]


def request(path, body=None, key=None, tries=5):
    """Tries again after 429 and, with a key, after a broken connection."""
    headers = {"Content-Type": "application/json"}
    if SECRET:
        headers["Authorization"] = "Bearer " + SECRET
    if key:
        headers["Idempotency-Key"] = key
    data = None if body is None else json.dumps(body).encode()
    for left in reversed(range(tries)):
        try:
            return OPENER.open(urllib.request.Request(API + path, data, headers), timeout=120)
        except urllib.error.HTTPError as e:
            with e:
                if e.code != 429 or not left:
                    raise RoveError(e.code, json.load(e)) from None
                time.sleep(int(e.headers["Retry-After"]))
        except OSError:
            if not key or not left:
                raise
            time.sleep(1)


def post(path, body, key=None):
    with request(path, body, key) as response:
        return json.load(response)


def subscribe(pattern):
    """Yields (event, data): "subscribed" once, and then "message" for each publication."""
    with request("subscribe?" + urllib.parse.urlencode({"pattern": pattern})) as response:
        for line in response:
            field, _, value = line.decode().rstrip("\n").partition(": ")
            if field == "event":
                event = value
            elif field == "data" and event == "end":
                raise RoveError(response.status, json.loads(value))
            elif field == "data":
                yield event, json.loads(value)


def main():
    # Send. The second time is a repeat, and has no effect.
    key = str(uuid.uuid4())
    for _ in range(2):
        print("sent:", post("send", {"to": "till", "type": "Sale", "body": {"Item": "teapot", "Count": 2}}, key))

    # Subscribe, and publish once the subscription holds.
    for event, data in subscribe("receipts"):
        if event == "subscribed":
            sale = {"topic": "sales", "type": "Sale", "body": {"Item": "teapot", "Count": 3}}
            print("published:", json.dumps(post("publish", sale, str(uuid.uuid4()))))
        else:
            print("heard:", json.dumps(data))
            break

    # Ask.
    print("teapots sold:", post("ask", {"to": "till", "type": "Sold", "body": {"Item": "teapot"}}))

    # Take work. The larger parcel fails at its first attempt, and comes again.
    packed = 0
    while packed < 2:
        for work in post("queue-take", {"queue": "parcels", "max": 10, "wait": "1m", "lease": "1m"})["messages"]:
            receipt, count = work["receipt"], work["body"]["Count"]
            if count > 2 and work["attempt"] == 1:
                post("queue-fail", {"receipt": receipt, "error": "the box is too small"})
                continue
            post("queue-extend", {"receipt": receipt, "lease": "5m"})  # as slow work would, now and then
            post("queue-ack", {"receipt": receipt})
            print("packed: %d at attempt %d" % (count, work["attempt"]))
            packed += 1

    # Call a flow.
    quote = {"endpoint": "price", "trace": "quote", "body": {"Item": "teapot", "Count": 5}}
    print("price:", post("flow-call", quote, str(uuid.uuid4())))


if __name__ == "__main__":
    main()
