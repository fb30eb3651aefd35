# From the repository's root: docker build -f deploy/Dockerfile -t lakekey .

FROM rust:1.95.0-trixie AS build
# librdkafka and OpenSSL also need C and C++ compilers, make and perl, which the image has.
RUN apt-get update && apt-get install --yes --no-install-recommends cmake
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --release --locked --bin lakekey && strip -o lakekey target/release/lakekey
RUN mkdir /state

# glibc, libgcc and CA certificates, with no shell. Time zones are compiled into the binary.
FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /src/lakekey /usr/local/bin/lakekey
COPY --from=build --chown=65532:65532 /state /var/lib/lakekey
ENV XDG_STATE_HOME=/var/lib
# The user is numeric so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
EXPOSE 9464
ENTRYPOINT ["/usr/local/bin/lakekey"]
CMD ["run", "-c", "/etc/lakekey/lakekey.toml"]
