# From the repository's root: docker build -f deploy/Dockerfile -t slotcast .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# What `slotcast --version` names, since the build does not see .git.
ARG COMMIT=
# A new volume takes its owner from the folder that it is mounted on.
RUN mkdir -p /image/data /image/secret /image/tmp && \
    CGO_ENABLED=0 go build -trimpath -tags urfave_cli_no_docs -o /usr/local/bin/slotcast \
      -ldflags "-s -w -X github.com/slotcast/slotcast/internal/version.commit=$COMMIT" ./cmd/slotcast

FROM scratch
COPY --from=build /usr/local/bin/slotcast /usr/local/bin/slotcast
COPY --from=build --chown=65532:65532 /image /
USER 65532:65532
WORKDIR /data
EXPOSE 6379 16379 16379/udp
HEALTHCHECK --interval=2s --timeout=5s --start-period=30s --retries=3 \
  CMD ["slotcast", "health", "--addr", "127.0.0.1:6379"]
ENTRYPOINT ["slotcast"]
CMD ["serve", "--bind", "0.0.0.0"]
