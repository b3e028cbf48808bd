FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /image/usr/bin/sheaf ./cmd/sheaf && install -d /image/app

# The base has root certificates, a /tmp and a user, and nothing to run.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /image/usr/bin/sheaf /usr/bin/sheaf
COPY --from=build --chown=65532:65532 /image/app /app
VOLUME /app
WORKDIR /app
ENTRYPOINT ["/usr/bin/sheaf"]
CMD ["run", "/app"]
