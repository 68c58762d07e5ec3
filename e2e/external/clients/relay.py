"""Subscribes to $CHANNEL in all three ways and prints what arrives. Publishes each line of input in both."""
import os
import sys
import threading

import redis

channel = os.environ["CHANNEL"]
cluster = os.environ["MODE"] == "cluster"
connect = redis.RedisCluster if cluster else redis.Redis
client = connect(host="127.0.0.1", port=int(os.environ["PORT"]), protocol=int(os.environ["PROTOCOL"]))


def say(*words):
    os.write(1, (" ".join(words) + "\n").encode())


def relay(get_message):
    while True:
        event = get_message(timeout=1)
        if event and event["type"].endswith("message"):
            say(event["type"], event["data"].decode())
        elif event and event["type"] == "sunsubscribe":  # the slot moved: redis-py leaves the rest to us
            client.nodes_manager.initialize()
            sharded.ssubscribe(event["channel"])


classic, sharded = client.pubsub(), client.pubsub()
get_sharded = sharded.get_sharded_message if cluster else sharded.get_message
classic.subscribe(channel)
classic.psubscribe(channel + "*")
sharded.ssubscribe(channel)
for get_message in classic.get_message, classic.get_message, get_sharded:
    while not get_message(timeout=1):
        pass
for get_message in classic.get_message, get_sharded:
    threading.Thread(target=relay, args=[get_message], daemon=True).start()
say("subscribed")

for line in sys.stdin:
    client.publish(channel, line.strip())
    client.spublish(channel, line.strip())
