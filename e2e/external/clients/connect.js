// Connects with default options, apart from the protocol, as the environment says.
import Redis from "ioredis";
import { createClient, createCluster } from "redis";

const host = "127.0.0.1";
const port = Number(process.env.PORT);
const protocol = Number(process.env.PROTOCOL);
const cluster = process.env.MODE === "cluster";

const connectors = {
  ioredis: () =>
    cluster
      ? new Redis.Cluster([{ host, port }], { shardedSubscribers: true, redisOptions: { protocol } })
      : new Redis({ host, port, protocol }),
  "node-redis": () =>
    (cluster
      ? createCluster({ rootNodes: [{ socket: { host, port } }], RESP: protocol })
      : createClient({ socket: { host, port }, RESP: protocol })
    ).connect(),
};

export const connect = connectors[process.env.LIBRARY];
