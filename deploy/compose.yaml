# Three primaries and three replicas, which form a cluster by themselves:
#
#   docker compose -f deploy/compose.yaml up -d --build --wait
#
# From the host:             127.0.0.1:7000-7005; the live page is http://127.0.0.1:7100/
# From the compose network:  node1:6379 to node6:6379
#
# Set SLOTCAST_PASSWORD to require a password. Without it anyone who reaches a
# node may use it, which is why the ports are published on loopback only.
name: slotcast

x-container: &container
  image: slotcast
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# For `slotcast health`, `status`, `sub`, `pub` and `bench` inside the network.
x-client-settings: &client-settings
  SLOTCAST_PASSWORD: ${SLOTCAST_PASSWORD:-}
  SLOTCAST_ADDR: 127.0.0.1:6379

x-settings: &settings
  <<: *client-settings
  SLOTCAST_REQUIREPASS: ${SLOTCAST_PASSWORD:-}

# A node has two listeners for clients, and a redirect names the address that
# suits the one the client came in by: a container's name on port 6379, and the
# published address on port 7000.
x-node: &node
  <<: *container
  command:
    - serve
    - --bind=0.0.0.0
    - --protected-mode=no
    - --peers=node1,node2,node3,node4,node5,node6
    - --replicas=1
    - --cluster-secret-file=/secret/bus
    - --cluster-preferred-endpoint-type=hostname
    - --published-port=7000
    - --http=0.0.0.0:7100
  depends_on:
    secret: { condition: service_completed_successfully }
  restart: unless-stopped
  stop_grace_period: 15s

services:
  # Builds the image for all the others, and makes the bus secret at first start.
  secret:
    <<: *container
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [secret, /secret/bus]
    healthcheck: { disable: true }
    network_mode: none
    volumes: ["secret:/secret"]

  node1:
    <<: *node
    environment:
      <<: *settings
      SLOTCAST_CLUSTER_ANNOUNCE_HOSTNAME: node1
      SLOTCAST_PUBLISHED_ADDRESS: 127.0.0.1:7000
    ports: ["127.0.0.1:7000:7000", "127.0.0.1:7100:7100"]
    volumes: ["node1:/data", "secret:/secret:ro"]

  node2:
    <<: *node
    environment:
      <<: *settings
      SLOTCAST_CLUSTER_ANNOUNCE_HOSTNAME: node2
      SLOTCAST_PUBLISHED_ADDRESS: 127.0.0.1:7001
    ports: ["127.0.0.1:7001:7000", "127.0.0.1:7101:7100"]
    volumes: ["node2:/data", "secret:/secret:ro"]

  node3:
    <<: *node
    environment:
      <<: *settings
      SLOTCAST_CLUSTER_ANNOUNCE_HOSTNAME: node3
      SLOTCAST_PUBLISHED_ADDRESS: 127.0.0.1:7002
    ports: ["127.0.0.1:7002:7000", "127.0.0.1:7102:7100"]
    volumes: ["node3:/data", "secret:/secret:ro"]

  node4:
    <<: *node
    environment:
      <<: *settings
      SLOTCAST_CLUSTER_ANNOUNCE_HOSTNAME: node4
      SLOTCAST_PUBLISHED_ADDRESS: 127.0.0.1:7003
    ports: ["127.0.0.1:7003:7000", "127.0.0.1:7103:7100"]
    volumes: ["node4:/data", "secret:/secret:ro"]

  node5:
    <<: *node
    environment:
      <<: *settings
      SLOTCAST_CLUSTER_ANNOUNCE_HOSTNAME: node5
      SLOTCAST_PUBLISHED_ADDRESS: 127.0.0.1:7004
    ports: ["127.0.0.1:7004:7000", "127.0.0.1:7104:7100"]
    volumes: ["node5:/data", "secret:/secret:ro"]

  node6:
    <<: *node
    environment:
      <<: *settings
      SLOTCAST_CLUSTER_ANNOUNCE_HOSTNAME: node6
      SLOTCAST_PUBLISHED_ADDRESS: 127.0.0.1:7005
    ports: ["127.0.0.1:7005:7000", "127.0.0.1:7105:7100"]
    volumes: ["node6:/data", "secret:/secret:ro"]

  # docker compose -f deploy/compose.yaml run --rm bench [--duration 30s ...]
  bench:
    <<: *container
    profiles: [bench]
    entrypoint: [slotcast, bench]
    environment:
      <<: *client-settings
      SLOTCAST_ADDR: node1:6379
    healthcheck: { disable: true }
    depends_on:
      node1: { condition: service_healthy }
      node2: { condition: service_healthy }
      node3: { condition: service_healthy }
      node4: { condition: service_healthy }
      node5: { condition: service_healthy }
      node6: { condition: service_healthy }

volumes:
  secret:
  node1:
  node2:
  node3:
  node4:
  node5:
  node6:
