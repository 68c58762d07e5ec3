// Joins two socket.io servers through the Redis adapter, and checks what crosses between them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { createAdapter, createShardedAdapter } from "@socket.io/redis-adapter";
import { Server } from "socket.io";
import { io as dial } from "socket.io-client";
import { connect } from "./connect.js";

const prefix = process.env.CHANNEL;

async function startServer() {
  const [publisher, subscriber] = [await connect(), await connect()];
  const adapter =
    process.env.ADAPTER === "sharded"
      ? createShardedAdapter(publisher, subscriber, { channelPrefix: prefix })
      : createAdapter(publisher, subscriber, { key: prefix });
  const http = createServer().listen(0, "127.0.0.1");
  await once(http, "listening");
  return new Server(http, { adapter });
}

const next = (emitter, event) => new Promise((resolve) => emitter.once(event, resolve));

// The adapter does not say when its subscriptions are in place.
async function repeatUntil(action, done) {
  const pause = Symbol();
  for (;;) {
    action();
    const result = await Promise.race([done, sleep(20, pause)]);
    if (result !== pause) return result;
  }
}

const [near, far] = [await startServer(), await startServer()];
far.on("connection", (socket) => socket.join("lobby"));
far.on("question", (reply) => reply("answer"));
const user = dial(`http://127.0.0.1:${far.httpServer.address().port}`, { transports: ["websocket"] });
user.on("poll", (reply) => reply("vote"));
await next(user, "connect");

const binary = Buffer.from([0, 13, 10, 255]);
assert.deepEqual(await repeatUntil(() => near.emit("all", binary), next(user, "all")), binary);
assert.equal(await repeatUntil(() => near.to("lobby").emit("room", "hi"), next(user, "room")), "hi");
await repeatUntil(() => far.serverSideEmit("back"), next(near, "back"));

// These wait for as many answers as the nodes' subscriber counts add up to.
assert.equal(await near.of("/").adapter.serverCount(), 2);
assert.deepEqual((await near.fetchSockets()).map((socket) => socket.id), [user.id]);
assert.deepEqual(await near.serverSideEmitWithAck("question"), ["answer"]);
assert.deepEqual(await near.timeout(20_000).emitWithAck("poll"), ["vote"]);
process.exit(0);
