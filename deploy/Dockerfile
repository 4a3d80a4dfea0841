# From the root of the checkout:  docker build -f deploy/Dockerfile -t rove .
# For a module of your own, run "go mod vendor" there, and add --build-arg PACKAGE=.
FROM golang:1.26 AS build
ARG PACKAGE=./cmd/node
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/rove "$PACKAGE" && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/rove /usr/local/bin/rove
COPY --from=build --chown=65532:65532 /out/data /var/lib/rove
USER 65532:65532
ENV ROVE_DATA=/var/lib/rove ROVE_REGISTRY=/tmp/rove
VOLUME /var/lib/rove
# Gossip, the link and the admin API, if the node is given these ports.
EXPOSE 7101/tcp 7101/udp 7102/tcp 7103/tcp
# With no shell in between, SIGTERM reaches the node and drains it.
ENTRYPOINT ["/usr/local/bin/rove"]
CMD ["run", "/etc/rove/society.yaml"]
