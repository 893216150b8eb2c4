# From the repository's root: docker build --file examples/deploy/Dockerfile --tag tickcell .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /out

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home --home-dir /var/lib/tickcell tickcell
COPY --from=build /out/bin/tickcell /usr/local/bin/
USER tickcell
WORKDIR /var/lib/tickcell
VOLUME /var/lib/tickcell
EXPOSE 7420
ENTRYPOINT ["tickcell"]
CMD ["serve", "--listen", "0.0.0.0:7420"]
