FROM rust:1.95-slim AS build
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY src src
COPY manifests/examples manifests/examples
# Linked statically, so that the image needs nothing else. Naming the target keeps that flag from
# build scripts and macros, which can't be.
RUN RUSTFLAGS="-C target-feature=+crt-static" \
    cargo install --locked --path . --target "$(rustc --print host-tuple)" --root out

FROM scratch
COPY --from=build /src/out/bin/plimsoll /plimsoll
COPY LICENSE /LICENSE
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/plimsoll"]
CMD ["serve"]
