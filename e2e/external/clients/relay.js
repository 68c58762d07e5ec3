// Subscribes to $CHANNEL in all three ways and prints what arrives. Publishes each line of input in both.
import { createInterface } from "node:readline";
import { connect } from "./connect.js";

const channel = process.env.CHANNEL;
const [publisher, subscriber] = [await connect(), await connect()];
const print = (kind, message) => console.log(`${kind} ${message}`);

if (process.env.LIBRARY === "ioredis") {
  subscriber.on("message", (_channel, message) => print("message", message));
  subscriber.on("pmessage", (_pattern, _channel, message) => print("pmessage", message));
  subscriber.on("smessage", (_channel, message) => print("smessage", message));
  await subscriber.subscribe(channel);
  await subscriber.psubscribe(`${channel}*`);
  await subscriber.ssubscribe(channel);
} else {
  await subscriber.subscribe(channel, (message) => print("message", message));
  await subscriber.pSubscribe(`${channel}*`, (message) => print("pmessage", message));
  await subscriber.sSubscribe(channel, (message) => print("smessage", message));
}
console.log("subscribed");

for await (const line of createInterface({ input: process.stdin })) {
  await publisher.publish(channel, line);
  await (publisher.sPublish ?? publisher.spublish).call(publisher, channel, line);
}
await Promise.all([publisher.quit(), subscriber.quit()]);
process.exit(0);
